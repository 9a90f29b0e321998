package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/server"
	"github.com/usher-rec/usher/pkg/store"
)

type demoCommand struct {
	GRPCAddr string `name:"grpc-addr" default:"${serve_grpc_addr}" help:"Where to listen for gRPC."`
	HTTPAddr string `default:"${serve_http_addr}" help:"Where to listen for HTTP."`
}

// Run serves until it is stopped. Its files live in a temporary folder.
func (c *demoCommand) Run(ctx context.Context, console *Console) error {
	folder, err := os.MkdirTemp("", "usher-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // it holds nothing of the user's
	location := filepath.Join(folder, "store")
	from, err := store.Open(location)
	if err != nil {
		return err
	}

	// Listening comes first, so that a port in use shows at once.
	options, following := server.DefaultOptions(), store.DefaultFollowOptions()
	log := slog.New(slog.NewTextHandler(console.Err, &slog.HandlerOptions{Level: slog.LevelError}))
	options.GRPCAddr, options.HTTPAddr, options.Log, options.DrainDelay, following.Log = c.GRPCAddr, c.HTTPAddr, log, 0, log
	s, err := server.Listen(options)
	if err != nil {
		return fmt.Errorf("%w; --grpc-addr and --http-addr choose other ports", err)
	}
	s.Follow(from, following)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.Serve(ctx) })
	group.Go(func() error { return demonstrate(ctx, console, s, folder, location) })
	return group.Wait()
}

func demonstrate(ctx context.Context, console *Console, s *server.Server, folder, location string) error {
	sizes := dataset.DefaultSynthetic()
	generate := generateCommand{Output: folder, Users: sizes.Users, Items: sizes.Items, Ratings: sizes.Ratings, Seed: sizes.Seed}
	if err := generate.Run(ctx, console); err != nil {
		return err
	}
	ratings, items := generate.paths()
	if err := runIsolated(ctx, console, "train", "--ratings", ratings, "--items", items, "--store", location, "--format", "table"); err != nil {
		return err
	}
	select {
	case <-s.Ready():
	case <-ctx.Done():
		return nil
	}
	fmt.Fprintln(console.Err, "\nThe server's best five for user u1:")
	if err := runIsolated(ctx, console, "recommend", "--server", s.GRPCAddr(), "--user", "u1", "-n", "5", "--format", "table"); err != nil {
		return err
	}
	fmt.Fprintf(console.Err, `
Serving gRPC on %[2]s and HTTP on %[3]s until you press Ctrl-C. In another terminal, try:

  %[1]s recommend --server %[2]s --user u2 --reasons
  %[1]s predict --server %[2]s --user u2 --item i7
  %[1]s similar --server %[2]s --item i7
  curl %[3]s/v1/recommend -H 'Content-Type: application/json' -d '{"recent_ratings": [{"item_id": "i7", "rating": 5}]}'
  curl %[3]s/metrics

The server picks up a new snapshot by itself:

  %[1]s train --ratings %[4]s --items %[5]s --store %[6]s --seed 2
`, os.Args[0], s.GRPCAddr(), s.HTTPAddr(), ratings, items, location)
	return nil
}

// runIsolated runs a command that ignores USHER_* variables, which may name the user's real data or store.
func runIsolated(ctx context.Context, console *Console, args ...string) error {
	return run(ctx, args, console)
}
