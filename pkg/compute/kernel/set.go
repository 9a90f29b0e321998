package kernel

import (
	"fmt"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/cpu"
)

//go:generate go run -C gen ./core ..

// set is a family of kernels. On any one machine, a later set is the faster.
type set uint8

const (
	portable set = iota
	neon
	avx2
	avx512
)

func setNames() []string { return []string{"portable", "neon", "avx2", "avx512"} }

// limitVariable names the best set that may be used, so that unlike machines can give the same bits.
const limitVariable = "USHER_KERNELS"

var active = choose(supported(), os.Getenv(limitVariable))

// supported lists the sets that this machine can run, slowest first.
func supported() []set {
	x86 := &cpu.X86
	switch {
	case runtime.GOARCH == "arm64":
		return []set{portable, neon}
	case runtime.GOARCH != "amd64" || !x86.HasAVX2 || !x86.HasFMA:
		return []set{portable}
	case x86.HasAVX512F && x86.HasAVX512DQ && x86.HasAVX512BW && x86.HasAVX512VL:
		return []set{portable, avx2, avx512}
	}
	return []set{portable, avx2}
}

func choose(sets []set, limit string) set {
	if most := slices.Index(setNames(), limit); most >= 0 {
		sets = slices.DeleteFunc(sets, func(s set) bool { return int(s) > most })
	}
	return slices.Max(sets)
}

// Name says which kernels are in use: portable, neon, avx2 or avx512.
func Name() string { return setNames()[active] }

// CheckLimit returns an error if USHER_KERNELS is set to something that has been ignored.
func CheckLimit() error {
	if limit := os.Getenv(limitVariable); limit != "" && !slices.Contains(setNames(), limit) {
		return fmt.Errorf("%s is %q: use one of %v", limitVariable, limit, setNames())
	}
	return nil
}
