package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/dataset"
)

type speedCommand struct {
	target
	Rounds    int           `default:"5" help:"Turns that each row takes, so that drift in the machine falls on all alike."`
	Round     time.Duration `default:"1s" help:"The length of a turn."`
	TunedPeer bool          `help:"Give the peer Usher's gRPC and collector settings, not the defaults."`
}

type speedRow struct {
	name   string
	server *child
	do     call
	tally  tally
	cpu    time.Duration
}

func (c *speedCommand) Run(ctx context.Context) error {
	snap, err := c.load(ctx)
	if err != nil {
		return err
	}
	if snap.Manifest.Data.Tags == 0 || snap.Manifest.Data.Ratings == 0 {
		return errors.New("the snapshot needs ratings and item tags")
	}
	peer, err := start(ctx, "peer", fmt.Sprintf("--tuned=%t", c.TunedPeer))
	if err != nil {
		return err
	}
	defer peer.stop()
	usher, err := startUsher(ctx, c.Store)
	if err != nil {
		return err
	}
	defer usher.stop()

	rows := speedRows(peer, usher, snap.Data)
	for _, row := range rows {
		closedLoop(ctx, c.Callers, c.Round/4, row.do)
	}
	for range c.Rounds {
		for _, row := range rows {
			before, _ := row.server.usage()
			row.tally.add(closedLoop(ctx, c.Callers, c.Round, row.do))
			after, _ := row.server.usage()
			row.cpu += after - before
			if err := row.tally.check(); err != nil {
				return fmt.Errorf("%s: %w", row.name, err)
			}
		}
	}

	_, megabytes := usher.usage()
	fmt.Printf("%d callers on one connection; Predict by %s, Recommend by %s; the server's RSS is %.0f MB\n",
		c.Callers, snap.Manifest.Defaults.Predict, snap.Manifest.Defaults.Recommend, megabytes)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "call\tcalls/s\tof the peer\tp50\tp99\tserver CPU a call")
	for _, row := range rows {
		t := &row.tally
		fmt.Fprintf(table, "%s\t%.0f\t%.0f%%\t%v\t%v\t%v\n", row.name, t.rate(), 100*t.rate()/rows[0].tally.rate(),
			t.percentile(50), t.percentile(99), (row.cpu / time.Duration(len(t.latencies))).Round(100*time.Nanosecond))
	}
	return table.Flush()
}

func speedRows(peer, usher *child, data *dataset.Dataset) []*speedRow {
	return []*speedRow{
		{name: "bare grpc-go health check", server: peer, do: func(ctx context.Context) error {
			return checkHealth(ctx, peer.conn)
		}},
		{name: "Predict one item", server: usher, do: func(ctx context.Context) error {
			_, err := usher.Predict(ctx, &usherv1.PredictRequest{UserId: anyOf(data.Users), ItemIds: []string{anyOf(data.Items)}})
			return err
		}},
		{name: "Recommend 10", server: usher, do: func(ctx context.Context) error {
			_, err := usher.Recommend(ctx, &usherv1.RecommendRequest{UserId: anyOf(data.Users)})
			return err
		}},
		{name: "Recommend 10, a tag and a recent rating", server: usher, do: func(ctx context.Context) error {
			_, err := usher.Recommend(ctx, &usherv1.RecommendRequest{
				UserId: anyOf(data.Users), Filter: &usherv1.Filter{AllTags: []string{anyOf(data.Catalog.Tags)}},
				RecentRatings: recentRatings(data, 1),
			})
			return err
		}},
	}
}
