// Command load measures a real `usher serve` process over loopback, and prints its figures.
//
//	go run ./bench/load speed    --store DIR
//	go run ./bench/load calls    --store DIR
//	go run ./bench/load overload --store DIR
//	go run ./bench/load swaps    --store DIR
//
// It starts each server itself, as a child of its own binary, and reads /proc, so it needs Linux.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Speed    speedCommand    `cmd:"" help:"Compare calls a second with those of a bare grpc-go health check."`
	Calls    callsCommand    `cmd:"" help:"Time each call, model and filter over gRPC and HTTP, one at a time."`
	Overload overloadCommand `cmd:"" help:"Offer several times the rate that the server can answer."`
	Swaps    swapsCommand    `cmd:"" help:"Swap between the store's last two snapshots under load."`

	Usher usherChild `cmd:"" hidden:"" passthrough:""`
	Peer  peerChild  `cmd:"" hidden:""`
}

// target is the flags of every mode.
type target struct {
	Store   string `required:"" placeholder:"DIR" help:"A store, which is only read."`
	Callers int    `default:"32" help:"Callers in a closed loop."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	command := kong.Parse(&commands{}, kong.BindTo(ctx, (*context.Context)(nil)))
	if !command.Selected().Hidden {
		debug.SetGCPercent(400) // the generator shares its cores with the server
	}
	err := command.Run()
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "load:", err)
		os.Exit(1)
	}
}
