package server

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/usher-rec/usher/pkg/service"
)

const (
	// The line has maxWaiting places, and a request takes another for each placeBytes of its size.
	maxWaiting = 1024
	placeBytes = 32 << 10
	// costlyCall is the cost above which refusing a call saves much of the work of answering it.
	costlyCall = 150 * time.Microsecond
	// A call may spend 1/waitShare of its deadline waiting. The rest is for the queues in front of
	// this one, which cannot be seen from here, and for the answer.
	waitShare = 4
)

// admission lets a few calls for each core work at once. The others wait in line, unless the line is
// too long for their deadline: those are refused at once, while a retry elsewhere can still be in time.
type admission struct {
	slots      chan struct{}
	cores      int64
	maxWait    time.Duration
	waiting    atomic.Int64
	meanCost   atomic.Int64 // nanoseconds, a moving average; lost updates do no harm
	overloaded error
}

func newAdmission(maxWait time.Duration) *admission {
	cores := runtime.GOMAXPROCS(0)
	return &admission{
		slots: make(chan struct{}, 2*cores), cores: int64(cores), maxWait: maxWait,
		overloaded: service.Failure(codes.Unavailable, "OVERLOADED", "the server is overloaded; retry later or elsewhere"),
	}
}

// enter takes a slot, which the caller must leave. It returns the time when work began.
func (a *admission) enter(ctx context.Context, requestBytes int) (time.Time, error) {
	cost := time.Duration(a.meanCost.Load())
	select {
	case a.slots <- struct{}{}:
	default:
		if err := a.wait(ctx, cost, int64(1+requestBytes/placeBytes)); err != nil {
			return time.Time{}, err
		}
	}
	if cost > costlyCall {
		// With every core at work, new calls would pile up unseen in the scheduler and the sockets,
		// and each would find a free slot in its turn, too late. Yielding brings them here.
		runtime.Gosched()
	}
	return time.Now(), nil
}

func (a *admission) wait(ctx context.Context, cost time.Duration, places int64) error {
	patience := a.maxWait
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/waitShare)
	}
	ahead := a.waiting.Add(places) - places
	defer a.waiting.Add(-places)
	if ahead >= maxWaiting || cost*time.Duration(ahead)/time.Duration(a.cores) > patience {
		return a.overloaded
	}
	// The estimate can be wrong, so the wait itself is bounded too.
	timer := time.NewTimer(min(2*patience, a.maxWait))
	defer timer.Stop()
	select {
	case a.slots <- struct{}{}:
		return nil
	case <-timer.C:
		return a.overloaded
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	}
}

func (a *admission) leave(began time.Time) {
	mean := a.meanCost.Load()
	// A call that was merely paused, by the collector or the kernel, must not pass for a costly one.
	cost := min(int64(time.Since(began)), 4*mean+int64(costlyCall))
	a.meanCost.Store(mean + (cost-mean)/16)
	<-a.slots
}
