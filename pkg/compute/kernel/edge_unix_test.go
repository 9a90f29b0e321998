//go:build unix

package kernel

import (
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// atPageEnd returns a source of zeroed slices that end where unreadable memory begins.
func atPageEnd[T float32 | int32](t *testing.T) func(n int) []T {
	size := 8 * os.Getpagesize()
	memory, err := unix.Mmap(-1, 0, 2*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	if err := unix.Mprotect(memory[size:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	values := unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), size/4)
	return func(n int) []T {
		clear(values[len(values)-n:])
		return values[len(values)-n:]
	}
}

// Guard values cannot show a stray read whose result is thrown away. Here one faults.
func TestNoKernelReadsPastASlice(t *testing.T) {
	x, y, z, indices := atPageEnd[float32](t), atPageEnd[float32](t), atPageEnd[float32](t), atPageEnd[int32](t)
	eachSet(t, func(*testing.T) {
		var s System
		for n := range 70 {
			Axpy(Dot(x(n), y(n)), x(n), y(n))
			NextAtLeast(x(n), 1)
			for _, count := range []int{1, 4, 9, 18} {
				rows := indices(count)
				rows[count-1] = int32(count - 1)
				Scan(x(n), y(count*n), z(count))
				ScanRows(x(n), y(count*n), rows, z(count))
				AddRows(y(count*n), rows, z(count), x(n))
				Gemm(Add, count, n, 3, x(count*3), 3, 1, y(3*n), n, z(count*n), n)
				s.Reset(x(n*n), y(n))
				s.AddRows(y(count*n), rows, x(count), z(count))
			}
		}
	})
}
