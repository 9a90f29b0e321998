package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/service"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/store"
)

type swapsCommand struct {
	target
	Swaps int           `default:"200" help:"How many swaps."`
	Pause time.Duration `default:"250ms" help:"The time from the end of one swap to the next promotion."`
	Share float64       `default:"0.5" help:"The rate to offer, as a share of the peak."`
}

const (
	checkedUsers = 1000
	swapDeadline = 10 * time.Second
	steadyLength = 15 * time.Second // before the swaps, and again after
)

func (c *swapsCommand) Run(ctx context.Context) error {
	snaps, err := c.lastTwo(ctx)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "usher-swaps")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // it holds copies only
	replay := &replay{from: filepath.Join(folder, "rehearsal"), to: filepath.Join(folder, "live")}
	if err := replay.rehearse(ctx, snaps, c.Swaps); err != nil {
		return err
	}
	checker, err := newChecker(ctx, snaps)
	if err != nil {
		return err
	}
	if err := replay.step(); err != nil {
		return err
	}
	usher, err := startUsher(ctx, replay.to, "--poll", "100ms")
	if err != nil {
		return err
	}
	defer usher.stop()
	do := func(ctx context.Context) error { return checker.call(ctx, usher) }

	peak := closedLoop(ctx, c.Callers, 2*time.Second, do)
	rate := c.Share * peak.rate()
	steady := openLoopFor(ctx, steadyLength, rate, swapDeadline, do)
	seriesBefore, errBefore := usher.series(ctx)
	steadyPeak := usher.peak()

	loadCtx, stopLoad := context.WithCancel(ctx)
	loaded := make(chan tally, 1)
	go func() { loaded <- openLoop(loadCtx, rate, swapDeadline, do) }()
	memory, err := c.swap(ctx, usher, replay, checker, snaps)
	stopLoad()
	swapping := <-loaded
	steady.add(openLoopFor(ctx, steadyLength, rate, swapDeadline, do))
	seriesAfter, errAfter := usher.series(ctx)
	if err := errors.Join(err, errBefore, errAfter); err != nil {
		return err
	}

	tenth := max(1, len(memory)/10)
	fmt.Printf("load      %.0f Recommend calls/s, of a peak of %.0f\n", rate, peak.rate())
	fmt.Printf("steady    p50 %v, p99 %v\n", steady.percentile(50), steady.percentile(99))
	fmt.Printf("swapping  p50 %v, p99 %v (%.2f× steady), over %d swaps in %v\n",
		swapping.percentile(50), swapping.percentile(99),
		float64(swapping.percentile(99))/float64(steady.percentile(99)), c.Swaps, swapping.elapsed.Round(time.Second))
	fmt.Printf("calls     %d answered, %d failed, %d unlike their snapshot's own answer\n",
		len(swapping.latencies), swapping.failed(), checker.wrong.Load())
	fmt.Printf("RSS       at most %.0f MB after the first %d swaps, and %.0f MB after the last %[2]d\n",
		slices.Max(memory[:tenth]), tenth, slices.Max(memory[len(memory)-tenth:]))
	fmt.Printf("peak RSS  %.0f MB before any swap, and %.0f MB in all\n", steadyPeak, usher.peak())
	fmt.Printf("series    %d before, %d after\n", seriesBefore, seriesAfter)
	if checker.wrong.Load() > 0 {
		return errors.New("some answers were wrong")
	}
	return errors.Join(peak.check(), steady.check(), swapping.check())
}

// swap returns the server's resident megabytes as each swap ends.
func (c *swapsCommand) swap(
	ctx context.Context, usher *child, replay *replay, checker *checker, snaps [2]*snapshot.Snapshot,
) ([]float64, error) {
	var memory []float64
	for i := range c.Swaps {
		if err := replay.step(); err != nil {
			return nil, err
		}
		wanted := snaps[i%2].Manifest.ID
		if err := waitFor(ctx, 10*time.Millisecond, func() bool { return *checker.serving.Load() == wanted }); err != nil {
			return nil, fmt.Errorf("swap %d: %w", i+1, err)
		}
		_, megabytes := usher.usage()
		memory = append(memory, megabytes)
		time.Sleep(c.Pause)
	}
	return memory, nil
}

func (c *swapsCommand) lastTwo(ctx context.Context) (snaps [2]*snapshot.Snapshot, err error) {
	from, err := store.Open(c.Store)
	if err != nil {
		return snaps, err
	}
	history, err := from.History(ctx)
	if err != nil {
		return snaps, err
	}
	line := history.Channel(store.DefaultChannel).Line
	if len(line) < 2 || c.Swaps < 1 {
		return snaps, errors.New("this needs a swap or more, and two snapshots: train again with another --seed")
	}
	for i, record := range line[len(line)-2:] {
		if snaps[i], err = from.Load(ctx, record.Snapshot); err != nil {
			return snaps, err
		}
	}
	return snaps, nil
}

// replay makes all the promotions beforehand in one store, and then links the files of each into
// another. A real publisher would be on another machine, and not take the server's cores.
type replay struct {
	from, to string
	steps    [][]string
}

func (r *replay) rehearse(ctx context.Context, snaps [2]*snapshot.Snapshot, swaps int) error {
	rehearsal, err := store.Open(r.from)
	if err != nil {
		return err
	}
	for _, snap := range snaps {
		if _, err := rehearsal.Publish(ctx, snap, store.PublishOptions{Channel: store.DefaultChannel, Force: true}); err != nil {
			return err
		}
	}
	seen := map[string]bool{}
	for i := 0; ; i++ {
		var added []string
		err := fs.WalkDir(os.DirFS(r.from), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !seen[path] {
				seen[path], added = true, append(added, path)
			}
			return err
		})
		if r.steps = append(r.steps, added); err != nil || i == swaps {
			return err
		}
		if _, err := rehearsal.Promote(ctx, store.DefaultChannel, snaps[i%2].Manifest.ID, ""); err != nil {
			return err
		}
	}
}

func (r *replay) step() error {
	for _, path := range r.steps[0] {
		to := filepath.Join(r.to, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.Link(filepath.Join(r.from, path), to)); err != nil {
			return err
		}
	}
	r.steps = r.steps[1:]
	return nil
}

// checker compares each reply with what the snapshot that it names gives on its own.
type checker struct {
	requests []*usherv1.RecommendRequest
	expected map[string][][]*usherv1.Item
	serving  atomic.Pointer[string]
	wrong    atomic.Int64
}

func newChecker(ctx context.Context, snaps [2]*snapshot.Snapshot) (*checker, error) {
	c := &checker{expected: map[string][][]*usherv1.Item{}}
	c.serving.Store(new(""))
	for range checkedUsers {
		c.requests = append(c.requests, &usherv1.RecommendRequest{UserId: anyOf(snaps[0].Data.Users)})
	}
	for _, snap := range snaps {
		e, err := engine.New(snap)
		if err != nil {
			return nil, err
		}
		alone := service.New(func() *engine.Engine { return e })
		for _, request := range c.requests {
			reply, err := alone.Recommend(ctx, request)
			if err != nil {
				return nil, err
			}
			c.expected[snap.Manifest.ID] = append(c.expected[snap.Manifest.ID], reply.GetItems())
		}
	}
	return c, nil
}

func (c *checker) call(ctx context.Context, usher *child) error {
	i := rand.IntN(len(c.requests))
	reply, err := usher.Recommend(ctx, c.requests[i])
	if err != nil {
		return err
	}
	c.serving.Store(&reply.SnapshotId)
	same := func(a, b *usherv1.Item) bool {
		return a.GetItemId() == b.GetItemId() && a.GetScore() == b.GetScore() && a.GetPredictedRating() == b.GetPredictedRating()
	}
	if lists := c.expected[reply.GetSnapshotId()]; lists == nil || !slices.EqualFunc(reply.GetItems(), lists[i], same) {
		c.wrong.Add(1)
	}
	return nil
}
