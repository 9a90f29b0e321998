package server

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// On a fake clock, calls of 2 ms arrive for a second at five times the rate that two cores can answer.
func TestAdmissionKeepsAnswersTimelyUnderOverload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const cost, deadline, calls = 2 * time.Millisecond, 100 * time.Millisecond, 5000
		a := newAdmission(time.Second)
		a.slots, a.cores = make(chan struct{}, 2), 2
		type outcome struct {
			code codes.Code
			took time.Duration
		}
		outcomes := make(chan outcome, calls)
		for range calls {
			go func() {
				sent := time.Now()
				ctx, cancel := context.WithTimeout(t.Context(), deadline)
				defer cancel()
				began, err := a.enter(ctx, 20)
				if err == nil {
					time.Sleep(cost)
					a.leave(began)
				}
				outcomes <- outcome{status.Code(err), time.Since(sent)}
			}()
			time.Sleep(time.Second / calls)
		}
		timely, refusedAtOnce := 0, 0
		for range calls {
			switch o := <-outcomes; {
			case o.took >= deadline || o.code != codes.OK && o.code != codes.Unavailable:
				t.Fatalf("a call ended with %v after %v", o.code, o.took)
			case o.code == codes.OK:
				timely++
			case o.took == 0:
				refusedAtOnce++
			}
		}
		if timely < 1000 || refusedAtOnce < 3700 {
			t.Errorf("%d answered, of the 1000 possible, and %d refused at once", timely, refusedAtOnce)
		}
	})
}

func TestAdmissionLetsAWaitingCallCancel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAdmission(time.Hour)
		a.slots = make(chan struct{})
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if _, err := a.enter(ctx, 20); status.Code(err) != codes.Canceled || a.waiting.Load() != 0 {
			t.Errorf("got %v, with %d still waiting", err, a.waiting.Load())
		}
	})
}

func TestAdmissionBoundsTheBytesThatWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAdmission(time.Hour)
		a.slots = make(chan struct{})
		refused := make(chan error, 100)
		for range cap(refused) {
			go func() {
				_, err := a.enter(t.Context(), 4<<20)
				refused <- err
			}()
		}
		synctest.Wait()
		if waiting := cap(refused) - len(refused); waiting < 1 || waiting > 8 {
			t.Errorf("%d requests of 4 MiB are waiting", waiting)
		}
	})
}

func TestGCPercent(t *testing.T) {
	for live, want := range map[uint64]int{0: 400, 32 << 20: 100, 64 << 20: 50, 10 << 30: 3} {
		if got := gcPercent(live); got != want {
			t.Errorf("with %d bytes live: got %d, want %d", live, got, want)
		}
	}
}
