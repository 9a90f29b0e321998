// Command load calls the pods of a headless Service through pkg/client for as long as another
// command runs, such as a rolling restart. It fails if any call does.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/client"
	"github.com/usher-rec/usher/pkg/server/access"
)

// Each caller makes at most 100 calls a second, which leaves the node some time to run pods.
const (
	callers = 8
	pause   = 10 * time.Millisecond
	longest = 10 * time.Minute // after which the command is killed, and the run fails
)

func main() {
	service := flag.String("service", "", "the headless Service")
	tokenFile := flag.String("token-file", "", "the bearer token's file")
	replicas := flag.Int("replicas", 0, "how many pods must have answered, old and new")
	flag.Parse()
	if err := run(context.Background(), *service, *tokenFile, *replicas, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "load:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, service, tokenFile string, replicas int, args []string) error {
	if len(args) == 0 {
		return errors.New("give a command to run under load")
	}
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	tokens, err := access.ReadTokens(tokenFile)
	if err != nil {
		return err
	}
	dns, err := serveDNS(ctx, service)
	if err != nil {
		return err
	}
	defer dns.Close() //nolint:errcheck // the run is over
	usher, err := client.New(fmt.Sprintf("dns://%s/%s.test.:8980", dns.LocalAddr(), service), client.Options{Token: tokens[0]})
	if err != nil {
		return err
	}
	defer usher.Close() //nolint:errcheck // the run is over

	calls := tally{byPod: map[string]int{}}
	if err := calls.add(ctx, usher); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	finished := make(chan struct{})
	for range callers {
		group.Go(func() error { return calls.repeat(ctx, usher, finished) })
	}
	group.Go(func() error {
		defer close(finished)
		command := exec.CommandContext(ctx, args[0], args[1:]...)
		command.Stdout, command.Stderr = os.Stdout, os.Stderr
		return command.Run()
	})
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Printf("ok: none of %d calls failed; by pod: %v\n", calls.total, calls.byPod)
	if len(calls.byPod) < replicas {
		return fmt.Errorf("%d pods answered, not %d", len(calls.byPod), replicas)
	}
	return nil
}

// tally counts the calls that were answered.
type tally struct {
	mutex sync.Mutex
	total int
	byPod map[string]int
}

func (t *tally) repeat(ctx context.Context, usher *client.Client, finished <-chan struct{}) error {
	for {
		select {
		case <-finished:
			return nil
		case <-time.After(pause):
		}
		if err := t.add(ctx, usher); err != nil {
			return err
		}
	}
}

func (t *tally) add(ctx context.Context, usher *client.Client) error {
	var pod peer.Peer
	reply, err := usher.Recommend(ctx, &usherv1.RecommendRequest{UserId: "u1", Count: 5}, grpc.Peer(&pod))
	if err != nil {
		return fmt.Errorf("a call failed: %w", err)
	}
	if len(reply.GetItems()) != 5 {
		return fmt.Errorf("%s listed %d items, not 5", pod.Addr, len(reply.GetItems()))
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.total++
	t.byPod[pod.Addr.String()]++
	return nil
}
