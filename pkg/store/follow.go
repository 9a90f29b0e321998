package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/usher-rec/usher/pkg/snapshot"
)

// FollowOptions say what a Follower follows, and how patiently.
type FollowOptions struct {
	Channel string
	// Poll is the time between looks at the store.
	Poll time.Duration
	// Deadline bounds the loading and warming of one snapshot.
	Deadline time.Duration
	// MemoryLimit is the number of bytes that the process may use.
	MemoryLimit int64
	Log         *slog.Logger
}

// DefaultFollowOptions returns the defaults. The memory limit is the least of the machine's, the
// container's and GOMEMLIMIT.
func DefaultFollowOptions() FollowOptions {
	return FollowOptions{
		Channel: DefaultChannel, Poll: 2 * time.Second, Deadline: 10 * time.Minute,
		MemoryLimit: memoryLimit(), Log: slog.Default(),
	}
}

const (
	// historyDeadline bounds a look at the store once its records are known.
	historyDeadline = 30 * time.Second
	// longestPause is the longest wait, in polls, before a snapshot that failed is tried again.
	longestPause = 30
	// mostReads bounds the threads that a hung file system can hold.
	mostReads = 16
)

// Status is what a Follower knows.
type Status struct {
	// Serving is the id of the snapshot in use, and Wanted that of the channel's. Each may be empty.
	Serving, Wanted string
	// Behind says that the channel points at a snapshot other than the one in use.
	Behind bool
	// Held says that the channel was rolled back, and Refused that the gate refused its latest snapshot.
	Held, Refused bool
	// Reachable says that the last look at the store succeeded. Checked is when one last did.
	Reachable bool
	Checked   time.Time
	// Swaps counts the snapshots taken into use, Failures the failed tries to load one, and
	// StoreErrors the failed looks at the store.
	Swaps, Failures, StoreErrors int64
	// Problem says what is wrong, or is empty.
	Problem string
}

// Follower keeps a server on a channel's snapshot.
type Follower struct {
	store   *Store
	options FollowOptions
	swap    func(context.Context, *snapshot.Snapshot) error

	reads chan struct{} // a token for each read that has not returned

	mu     sync.Mutex
	status Status

	// The rest belongs to Run.
	followed *Record // the channel's head, as last accepted
	serving  Entry
	setbacks map[string]*setback // by file, since the channel last moved
	garbage  bool                // a snapshot was dropped since memory was last returned
}

// setback is the state of a snapshot that would not load.
type setback struct {
	pauses  *backoff.ExponentialBackOff
	retryAt time.Time
	err     error
}

// Follow returns a follower that hands each snapshot, loaded and checked, to swap, one at a time.
// Swap warms it and takes it into use, or returns an error and leaves the old one in use.
func (s *Store) Follow(options FollowOptions, swap func(context.Context, *snapshot.Snapshot) error) *Follower {
	return &Follower{store: s, options: options, swap: swap, reads: make(chan struct{}, mostReads)}
}

// Status may be called at any time, from any goroutine.
func (f *Follower) Status() Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.status
}

func (f *Follower) update(change func(*Status)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.status)
	f.status.Behind = f.status.Wanted != "" && f.status.Wanted != f.status.Serving
}

// Run follows the channel until ctx ends. Nothing that happens to the store makes it return.
func (f *Follower) Run(ctx context.Context) {
	for {
		f.look(ctx)
		select {
		case <-ctx.Done():
			return
		case <-time.After(f.options.Poll):
		}
	}
}

// look brings the server up to date if it can, and reports each new problem once.
func (f *Follower) look(ctx context.Context) {
	f.release()
	err := f.catchUp(ctx)
	if ctx.Err() != nil {
		return
	}
	before, problem := f.Status(), ""
	if err != nil {
		problem = err.Error()
	}
	f.update(func(s *Status) { s.Problem = problem })
	log := f.options.Log.With("channel", f.options.Channel, "serving", before.Serving)
	switch {
	case problem == before.Problem:
	case err == nil:
		log.Info("up to date with the store")
	case before.Serving == "":
		log.Warn("waiting for a snapshot", "reason", problem)
	default:
		log.Warn("cannot follow the channel, so the snapshot in use stays", "reason", problem)
	}
}

func (f *Follower) catchUp(ctx context.Context) error {
	h, err := f.readHistory(ctx)
	if err != nil {
		return err
	}
	wanted, err := h.Current(f.options.Channel)
	if err != nil {
		return errors.Join(err, h.Damage())
	}
	channel := h.Channel(f.options.Channel)
	if f.isStale(channel.Head) {
		return fmt.Errorf("%s has lost record %d, which the channel was following", f.store.location, f.followed.Number)
	}
	if f.followed == nil || f.followed.Operation != channel.Head.Operation {
		f.followed, f.setbacks = channel.Head, map[string]*setback{}
	}
	f.update(func(s *Status) {
		s.Wanted, s.Held, s.Refused = wanted.ID, channel.Held, channel.Latest.Action == Refused
	})
	if wanted.ID == f.serving.ID && wanted.SHA256 == f.serving.SHA256 {
		return h.Damage()
	}
	if err = f.try(ctx, wanted); err == nil {
		return h.Damage()
	}
	// With nothing to serve, an earlier snapshot is better than none.
	for _, earlier := range h.stillStored(f.options.Channel) {
		if f.serving.ID == "" && earlier.File != wanted.File {
			_ = f.try(ctx, earlier) // counted, but the channel's own failure is the one to report
		}
	}
	return err
}

func (f *Follower) readHistory(ctx context.Context) (*History, error) {
	limit := f.options.Deadline
	if f.store.known.Load() != nil {
		limit = min(limit, historyDeadline)
	}
	h, err := within(ctx, limit, f.reads, f.store.History)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	wasReachable, problem := f.Status().Reachable, f.Status().Problem
	f.update(func(s *Status) {
		if s.Reachable = err == nil; s.Reachable {
			s.Checked = f.store.now()
		} else {
			s.StoreErrors++
		}
	})
	switch {
	case err == nil:
		return h, nil
	case !wasReachable && problem != "":
		return nil, errors.New(problem) // one outage is one problem, however its errors are worded
	}
	return nil, fmt.Errorf("cannot read the store: %w", err)
}

// isStale reports whether a channel's head went back in time, as it does while records are being
// deleted or copied back. Only a new record may change a running server's answers.
func (f *Follower) isStale(head *Record) bool {
	was := f.followed
	return was != nil && f.serving.ID != "" && head.Store == was.Store && head.Number < was.Number && !head.Time.After(was.Time)
}

// try takes a snapshot into use, unless it failed too recently.
func (f *Follower) try(ctx context.Context, e Entry) error {
	failed := f.setbacks[e.File]
	if failed != nil && f.store.now().Before(failed.retryAt) {
		return failed.err
	}
	started := f.store.now()
	err := f.load(ctx, e)
	if err == nil {
		f.serving = e
		f.update(func(s *Status) { s.Serving, s.Swaps = e.ID, s.Swaps+1 })
		f.options.Log.Info("serving a snapshot", "snapshot", e.ID, "channel", f.options.Channel,
			"took", f.store.now().Sub(started).Round(time.Millisecond))
		return nil
	}
	if ctx.Err() != nil {
		return err
	}
	if failed == nil {
		failed = &setback{pauses: backoff.NewExponentialBackOff(), err: err}
		failed.pauses.InitialInterval, failed.pauses.MaxInterval = f.options.Poll, longestPause*f.options.Poll
		f.setbacks[e.File] = failed
	}
	failed.retryAt = f.store.now().Add(failed.pauses.NextBackOff())
	f.update(func(s *Status) { s.Failures++ })
	return failed.err
}

func (f *Follower) load(ctx context.Context, e Entry) (err error) {
	f.release()
	if err := checkFits(e, f.options.MemoryLimit); err != nil {
		return err
	}
	f.garbage = true
	ctx, cancel := context.WithTimeout(ctx, f.options.Deadline)
	defer cancel()
	answering := f.serving.ID != ""
	snap, err := within(ctx, f.options.Deadline, f.reads, func(ctx context.Context) (*snapshot.Snapshot, error) {
		return readWhole(ctx, f.store, e, func(r io.Reader, size int64) (*snapshot.Snapshot, error) {
			if answering {
				return snapshot.ReadResting(paced(ctx, r), size, Rest)
			}
			return snapshot.Read(r, size)
		})
	})
	if err != nil {
		return err
	}
	defer contain(&err)
	if err := f.swap(ctx, snap); err != nil {
		return fmt.Errorf("snapshot %s: %w", e.ID, err)
	}
	return nil
}

// release gives the system the memory of a snapshot that was swapped out or failed to load. It
// waits for the next look, by when the calls that were using it have ended.
func (f *Follower) release() {
	if f.garbage {
		debug.FreeOSMemory()
		f.garbage = false
	}
}

// within gives up on a read at a deadline, even if it is stuck in a call to a hung file system.
// Such a read stops as soon as that call returns, since its context has ended.
func within[T any](ctx context.Context, limit time.Duration, tokens chan struct{}, read func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var result, none T
	select {
	case tokens <- struct{}{}:
	default:
		return none, errors.New("earlier reads are still stuck")
	}
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			<-tokens
			done <- err
		}()
		defer contain(&err)
		result, err = read(ctx)
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, fmt.Errorf("reading took more than %v: %w", limit, ctx.Err())
	}
}

// contain turns a panic into an error, so that no snapshot can bring down a server.
func contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic while loading a snapshot: %v", cause)
	}
}
