package deepcf

import (
	"context"
	"sync"

	"github.com/usher-rec/usher/pkg/compute/parallel"
)

// chain is work whose slices must run in order, one at a time.
type chain struct {
	slices int
	cost   float64 // of one slice, in any unit that the chains share
	run    func(slice int)

	done    int
	running bool
}

func (c *chain) left() float64 { return float64(c.slices-c.done) * c.cost }

// interleave runs the chains to their ends. A free core always takes a slice of the idle chain with the
// most work left, so that three unequal chains keep two cores busy and end together.
func interleave(ctx context.Context, chains []*chain) error {
	var lock sync.Mutex
	next := func(finished *chain) (longest *chain) {
		lock.Lock()
		defer lock.Unlock()
		if finished != nil {
			finished.done++
			finished.running = false
		}
		for _, c := range chains {
			if !c.running && c.done < c.slices && (longest == nil || c.left() > longest.left()) {
				longest = c
			}
		}
		if longest != nil {
			longest.running = true
		}
		return longest
	}
	parallel.For(len(chains), 1, func(_, _ int) {
		for c := next(nil); c != nil && ctx.Err() == nil; c = next(c) {
			c.run(c.done)
		}
	})
	return ctx.Err()
}
