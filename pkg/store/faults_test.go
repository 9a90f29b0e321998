package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/usher-rec/usher/pkg/blob"
	"github.com/usher-rec/usher/pkg/blob/blobtest"
)

// change is an operation on a store where a and then b were published. It adds one record.
type change struct {
	name  string
	run   func(*testing.T, *Store) error
	after string // the channel's snapshot then
}

func changes() []change {
	return []change{
		{"publish", func(t *testing.T, s *Store) error {
			_, err := s.Publish(t.Context(), tiny(t, "c"), stable)
			return err
		}, "c"},
		{"promote", func(t *testing.T, s *Store) error {
			_, err := s.Promote(t.Context(), DefaultChannel, "a", "")
			return err
		}, "a"},
		{"rollback", func(t *testing.T, s *Store) error {
			_, err := s.Rollback(t.Context(), DefaultChannel, "", "")
			return err
		}, "a"},
		{"prune", func(t *testing.T, s *Store) error {
			_, err := s.Prune(t.Context(), 1)
			return err
		}, "b"},
	}
}

// fault says what becomes of a call, which is so many calls after the one that it begins at.
type fault struct {
	name    string
	passing bool // the operation must succeed all the same
	strike  func(since int, operation string, call func() error) error
}

func faults() []fault {
	broken := errors.New("injected fault")
	var late func() error
	return []fault{
		{"failure", true, func(since int, _ string, call func() error) error {
			if since == 0 {
				return broken
			}
			return call()
		}},
		{"lost reply", true, func(since int, _ string, call func() error) error {
			if err := call(); since > 0 {
				return err
			}
			return broken
		}},
		{"late arrival", true, func(since int, operation string, call func() error) error {
			if since == 0 {
				if late = nil; operation == "create" {
					late = call
				}
				return broken
			}
			if since == 1 && late != nil {
				_ = late() // nobody is waiting for its reply
			}
			return call()
		}},
		{"death", false, func(since int, _ string, call func() error) error {
			if since == 0 {
				_ = call()
			}
			return broken
		}},
		{"full disk", false, func(_ int, operation string, call func() error) error {
			if operation == "create" {
				return syscall.ENOSPC
			}
			return call()
		}},
	}
}

func TestFaultAtEachCall(t *testing.T) {
	blobtest.Each(t, func(t *testing.T, fresh func() string) {
		location := fresh()
		observer := filled(t, location, "a", "b")
		reset := keepCopy(t, observer)
		for _, c := range changes() {
			for _, f := range faults() {
				t.Run(c.name+"/"+f.name, func(t *testing.T) {
					for at := 0; runWithFault(t, location, c, f, at); at++ {
						reset()
					}
					reset()
				})
			}
		}
	})
}

// keepCopy returns a function that puts a store back as it is now.
func keepCopy(t *testing.T, s *Store) func() {
	keys := func() (keys []string) {
		infos, err := s.bucket.List(t.Context(), "", "")
		check(t, err)
		for _, info := range infos {
			keys = append(keys, info.Key)
		}
		return keys
	}
	saved := map[string]string{}
	for _, key := range keys() {
		saved[key] = contents(t, s.bucket, key)
	}
	return func() {
		present := keys()
		for _, key := range present {
			if saved[key] == "" {
				check(t, s.bucket.Delete(t.Context(), key))
			}
		}
		for key, text := range saved {
			if !slices.Contains(present, key) {
				replace(t, s.bucket, key, text)
			}
		}
	}
}

// runWithFault reports whether the operation made enough calls to meet the fault.
func runWithFault(t *testing.T, location string, c change, f fault, at int) bool {
	s, calls := open(t, location), 0
	var mu sync.Mutex
	intercept(s, func(operation, _ string, call func() error) error {
		mu.Lock()
		defer mu.Unlock()
		if calls++; calls <= at {
			return call()
		}
		return f.strike(calls-1-at, operation, call)
	})
	err := c.run(t, s)
	if f.passing && err != nil {
		t.Fatalf("at call %d: %v", at, err)
	}
	next := open(t, location)
	h := history(t, next)
	applied := len(h.Records) - 2
	if applied > 1 || applied == 0 && err == nil {
		t.Fatalf("at call %d: applied %d times, with the error %v", at, applied, err)
	}
	wantCurrent(t, next, DefaultChannel, []string{"b", c.after}[applied])
	for _, row := range h.Standings() {
		if !next.intact(t.Context(), row.Snapshot) {
			t.Fatalf("at call %d: %s is listed but not whole", at, row.Snapshot.ID)
		}
	}
	return calls > at
}

func TestConcurrentPublishers(t *testing.T) {
	blobtest.Each(t, func(t *testing.T, fresh func() string) {
		location := fresh()
		var publishers sync.WaitGroup
		var sharedWon atomic.Int32
		for p := range 8 {
			s, own, shared := open(t, location), tiny(t, fmt.Sprint("own", p)), tiny(t, "shared")
			publishers.Go(func() {
				_, ownErr := s.Publish(t.Context(), own, stable)
				outcome, err := s.Publish(t.Context(), shared, stable)
				if err = errors.Join(ownErr, err); err != nil {
					t.Error(err)
				} else if !outcome.Repeated {
					sharedWon.Add(1)
				}
			})
		}
		publishers.Wait()
		h := history(t, open(t, location))
		if len(h.Records) != 9 || h.lastNumber() != 9 || len(h.Standings()) != 9 || sharedWon.Load() != 1 {
			t.Errorf("%d records name %d snapshots, and %d publishers won the shared one", len(h.Records), len(h.Standings()), sharedWon.Load())
		}
	})
}

// TestPruneRaces runs the whole of one operation before each call of the other in turn. The pruner's
// clock is two days ahead, so that no grace period protects an upload.
func TestPruneRaces(t *testing.T) {
	blobtest.Each(t, func(t *testing.T, fresh func() string) {
		location := fresh()
		reset := keepCopy(t, filled(t, location, "a", "b"))
		all := changes()
		pruning := all[len(all)-1]
		for _, c := range all {
			for _, pair := range [][2]change{{c, pruning}, {pruning, c}} {
				for at, met := 0, true; met; at++ {
					met = interleave(t, location, pair[0], pair[1], at)
					s := open(t, location)
					if _, err := s.Current(t.Context(), DefaultChannel); err != nil {
						t.Fatalf("%s before call %d of %s: %v", pair[1].name, at, pair[0].name, err)
					}
					reset()
				}
			}
		}
	})
}

// interleave ignores the operations' errors: losing the race is a fair reason to fail.
func interleave(t *testing.T, location string, outer, inner change, at int) (met bool) {
	first, second, calls := open(t, location), open(t, location), 0
	first.now = func() time.Time { return time.Now().Add(2 * gracePeriod) }
	second.now = first.now
	var mu sync.Mutex
	intercept(first, func(_, _ string, call func() error) error {
		mu.Lock()
		defer mu.Unlock()
		if calls++; calls == at+1 {
			_ = inner.run(t, second)
		}
		return call()
	})
	_ = outer.run(t, first)
	return calls > at
}

// skipping is a bucket whose next listing of the records misses one.
type skipping struct {
	blob.Bucket
	key *string
}

func (b skipping) List(ctx context.Context, folder, after string) ([]blob.Info, error) {
	infos, err := b.Bucket.List(ctx, folder, after)
	if folder == recordFolder {
		infos = slices.DeleteFunc(infos, func(info blob.Info) bool { return info.Key == *b.key })
		*b.key = ""
	}
	return infos, err
}

func TestListingThatMissesARecord(t *testing.T) {
	location := t.TempDir()
	promote(t, filled(t, location, "a"), "pinned", "a")
	filled(t, location, "b")
	s := open(t, location)
	s.bucket = skipping{s.bucket, new(recordKey(2))}
	_, err := s.Prune(t.Context(), 1)
	check(t, err)
	wantCurrent(t, open(t, location), "pinned", "a")
}

func TestLookReadsOneRecordDespiteAGap(t *testing.T) {
	location := t.TempDir()
	check(t, filled(t, location, "a", "b", "c", "d").bucket.Delete(t.Context(), recordKey(2)))
	s := open(t, location)
	history(t, s)
	var calls []string
	intercept(s, func(operation, key string, call func() error) error {
		calls = append(calls, operation+" "+key)
		return call()
	})
	history(t, s)
	if want := []string{"open " + recordKey(4), "list " + recordFolder}; !slices.Equal(calls, want) {
		t.Errorf("a look made the calls %q, want %q", calls, want)
	}
}
