package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/store"
)

// call makes one request.
type call func(context.Context) error

// tally is the outcome of a run of calls.
type tally struct {
	latencies []time.Duration // of the calls that succeeded
	failures  map[codes.Code]int
	example   error
	elapsed   time.Duration
}

func (t *tally) record(latency time.Duration, err error) {
	if err == nil {
		t.latencies = append(t.latencies, latency)
		return
	}
	t.add(tally{failures: map[codes.Code]int{status.Code(err): 1}, example: err})
}

func (t *tally) add(other tally) {
	t.latencies, t.elapsed = append(t.latencies, other.latencies...), t.elapsed+other.elapsed
	for code, n := range other.failures {
		if t.failures == nil {
			t.failures = map[codes.Code]int{}
		}
		t.failures[code] += n
		t.example = other.example
	}
}

func (t *tally) failed() int {
	total := 0
	for _, n := range t.failures {
		total += n
	}
	return total
}

// check is an error if any call failed.
func (t *tally) check() error {
	if t.example != nil {
		return fmt.Errorf("%d calls failed, such as: %w", t.failed(), t.example)
	}
	return nil
}

// rate is the calls a second that succeeded.
func (t *tally) rate() float64 { return float64(len(t.latencies)) / t.elapsed.Seconds() }

func (t *tally) percentile(p int) time.Duration {
	if len(t.latencies) == 0 {
		return 0
	}
	slices.Sort(t.latencies)
	return t.latencies[(len(t.latencies)-1)*p/100].Round(time.Microsecond)
}

// closedLoop has each caller start a call when its last one ends.
func closedLoop(ctx context.Context, callers int, length time.Duration, do call) tally {
	tallies, start := make([]tally, callers), time.Now()
	var group sync.WaitGroup
	for i := range tallies {
		group.Go(func() {
			for sent := time.Now(); sent.Sub(start) < length; {
				err := do(context.WithoutCancel(ctx))
				ended := time.Now()
				tallies[i].record(ended.Sub(sent), err)
				sent = ended
			}
		})
	}
	group.Wait()
	total := tally{elapsed: time.Since(start)}
	for _, t := range tallies {
		total.add(t)
	}
	return total
}

// openLoop starts calls at a fixed rate, however the earlier ones fare, until ctx ends.
func openLoop(ctx context.Context, rate float64, deadline time.Duration, do call) tally {
	var (
		total tally
		lock  sync.Mutex
		group sync.WaitGroup
	)
	timed := func(sent time.Time) {
		ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), sent.Add(deadline))
		defer cancel()
		err := do(ctx)
		latency := time.Since(sent)
		if err == nil && latency > deadline {
			err = status.Error(codes.DeadlineExceeded, "the answer came late")
		}
		lock.Lock()
		defer lock.Unlock()
		total.record(latency, err)
	}
	// Callers are reused, since a new goroutine would spend its time growing a stack.
	idle, start := make(chan time.Time), time.Now()
	for started := 0; ctx.Err() == nil; time.Sleep(200 * time.Microsecond) {
		now := time.Now()
		for due := int(now.Sub(start).Seconds() * rate); started < due; started++ {
			select {
			case idle <- now:
			default:
				group.Go(func() {
					for sent, open := now, true; open; sent, open = <-idle {
						timed(sent)
					}
				})
			}
		}
	}
	elapsed := time.Since(start)
	close(idle)
	group.Wait()
	total.elapsed = elapsed
	return total
}

func openLoopFor(ctx context.Context, length time.Duration, rate float64, deadline time.Duration, do call) tally {
	ctx, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	return openLoop(ctx, rate, deadline, do)
}

func (t target) load(ctx context.Context) (*snapshot.Snapshot, error) {
	from, err := store.Open(t.Store)
	if err != nil {
		return nil, err
	}
	return from.Current(ctx, store.DefaultChannel)
}

func anyOf(ids *dataset.IDs) string { return ids.At(rand.Int32N(int32(ids.Len()))) }

func anyRating(data *dataset.Dataset) *float32 {
	return &data.Ratings.Value[rand.IntN(data.Ratings.Len())]
}
