package store

import (
	"fmt"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

// loadedSize is a snapshot's size in memory as a multiple of its file's, with room for the tables
// that are built from it.
const loadedSize = 1.15

func memoryLimit() int64 {
	limit := debug.SetMemoryLimit(-1)
	for _, find := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if found, err := find(); err == nil && found > 0 && found < uint64(limit) {
			limit = int64(found)
		}
	}
	return limit
}

// checkFits refuses a snapshot that would take the process past its limit.
func checkFits(e Entry, limit int64) error {
	needed := uint64(loadedSize * float64(e.Size))
	if memoryInUse()+needed <= uint64(limit) {
		return nil
	}
	debug.FreeOSMemory()
	if used := memoryInUse(); used+needed > uint64(limit) {
		return fmt.Errorf("snapshot %s needs %s beside the %s in use, and the memory limit is %s",
			e.ID, humanize.IBytes(needed), humanize.IBytes(used), humanize.IBytes(uint64(limit)))
	}
	return nil
}

func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}
