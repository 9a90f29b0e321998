package main

import (
	"context"
	"fmt"
	"time"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
)

type overloadCommand struct {
	target
	Cost     time.Duration `default:"2ms" help:"Use the cheapest model whose Recommend takes at least this much CPU."`
	Model    string        `help:"Use this model, whatever its cost."`
	Factor   float64       `default:"5" help:"The rate to offer, as a multiple of the peak."`
	Deadline time.Duration `default:"100ms" help:"Each call's deadline."`
	Length   time.Duration `default:"10s" help:"How long the overload lasts."`
}

func (c *overloadCommand) Run(ctx context.Context) error {
	snap, err := c.load(ctx)
	if err != nil {
		return err
	}
	usher, err := startUsher(ctx, c.Store)
	if err != nil {
		return err
	}
	defer usher.stop()
	do, err := c.costlyCall(ctx, usher, snap)
	if err != nil {
		return err
	}
	peak := closedLoop(ctx, c.Callers, c.Length/3, do)
	if err := peak.check(); err != nil {
		return err
	}
	_, before := usher.usage()

	probe, err := usher.dial()
	if err != nil {
		return err
	}
	defer probe.Close() //nolint:errcheck // its calls have ended
	memory, probes := make(chan float64, 1), make(chan tally, 1)
	go func() {
		probes <- openLoopFor(ctx, c.Length, 10, time.Second, func(ctx context.Context) error { return checkHealth(ctx, probe) })
	}()
	go func() {
		most := 0.0
		for end := time.Now().Add(c.Length); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
			_, now := usher.usage()
			most = max(most, now)
		}
		memory <- most
	}()
	over := openLoopFor(ctx, c.Length, c.Factor*peak.rate(), c.Deadline, do)
	health := <-probes

	fmt.Printf("peak           %.0f answers/s, with %d callers\n", peak.rate(), c.Callers)
	fmt.Printf("offered        %.0f calls/s for %v, with %v deadlines\n",
		float64(len(over.latencies)+over.failed())/over.elapsed.Seconds(), c.Length, c.Deadline)
	fmt.Printf("timely         %.0f answers/s, %.0f%% of the peak; p50 %v, p99 %v\n",
		over.rate(), 100*over.rate()/peak.rate(), over.percentile(50), over.percentile(99))
	fmt.Printf("the rest       %v\n", over.failures)
	fmt.Printf("health checks  %d passed, %d failed; the slowest took %v\n",
		len(health.latencies), health.failed(), health.percentile(100))
	fmt.Printf("RSS            %.0f MB before, %.0f MB at most\n", before, <-memory)
	return nil
}

// costlyCall chooses a call that is small on the wire, so that the cores go to the server's work.
func (c *overloadCommand) costlyCall(ctx context.Context, usher *child, snap *snapshot.Snapshot) (call, error) {
	var (
		chosen call
		name   string
		cost   time.Duration
	)
	for _, info := range snap.Manifest.Models {
		if info.Kind == model.Similarity || c.Model != "" && info.Name != c.Model {
			continue
		}
		do := func(ctx context.Context) error {
			_, err := usher.Recommend(ctx, &usherv1.RecommendRequest{UserId: anyOf(snap.Data.Users), Model: info.Name})
			return err
		}
		closedLoop(ctx, 1, time.Millisecond, do) // a model may build tables on first use
		before, _ := usher.usage()
		alone := closedLoop(ctx, 1, 300*time.Millisecond, do)
		after, _ := usher.usage()
		if err := alone.check(); err != nil {
			return nil, err
		}
		took := (after - before) / time.Duration(len(alone.latencies))
		if (took >= c.Cost || c.Model != "") && (chosen == nil || took < cost) {
			chosen, name, cost = do, info.Name, took
		}
	}
	if chosen == nil {
		return nil, fmt.Errorf("no model's Recommend takes %v: use a larger snapshot, or a lower --cost", c.Cost)
	}
	fmt.Printf("call           Recommend by %s, at %v of CPU a call\n", name, cost.Round(10*time.Microsecond))
	return chosen, nil
}
