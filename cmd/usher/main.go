// Command usher trains and serves recommendations.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/usher-rec/usher/pkg/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	os.Exit(cli.Run(ctx, os.Args[1:], &cli.Console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
