package server

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// The garbage that may build up between collections: a share of the live heap, and at least a fixed amount.
const (
	headroomPercent = 3
	leastHeadroom   = 32 << 20
	maxGCPercent    = 400
)

// PaceCollector tunes the whole process's garbage collector for serving, until ctx ends. It keeps the
// process within memoryLimit bytes. And since a snapshot is nearly all of the live heap and costs
// almost nothing to scan, it stops the heap from doubling between collections. GOMEMLIMIT and GOGC win.
func PaceCollector(ctx context.Context, memoryLimit int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit / 10 * 9) // the rest is for what the runtime does not count
	}
	if os.Getenv("GOGC") != "" {
		return
	}
	live, current := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 100
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(100 * time.Millisecond):
		}
		metrics.Read(live)
		// A change stops the world, so small ones are not worth making.
		if wanted := gcPercent(live[0].Value.Uint64()); 10*max(wanted-current, current-wanted) > current {
			debug.SetGCPercent(wanted)
			current = wanted
		}
	}
}

func gcPercent(live uint64) int {
	return int(min(max(100*leastHeadroom/max(live, 1), headroomPercent), maxGCPercent))
}
