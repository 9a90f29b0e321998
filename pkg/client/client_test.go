package client_test

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
	"google.golang.org/grpc/status"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/client"
)

// replica answers GetSnapshot as a test says, and counts the tries.
type replica struct {
	usherv1.UnimplementedRecommenderServiceServer
	answer func(context.Context) error
	calls  atomic.Int64
}

func (r *replica) GetSnapshot(ctx context.Context, _ *usherv1.GetSnapshotRequest) (*usherv1.GetSnapshotResponse, error) {
	r.calls.Add(1)
	return &usherv1.GetSnapshotResponse{}, r.answer(ctx)
}

func answering(code codes.Code) *replica {
	return &replica{answer: func(context.Context) error { return status.Error(code, "as scripted") }}
}

// connect returns a call to a name that resolves to all the replicas.
func connect(t *testing.T, options client.Options, replicas ...*replica) func() error {
	t.Helper()
	var state resolver.State
	for _, r := range replicas {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		server := grpc.NewServer()
		usherv1.RegisterRecommenderServiceServer(server, r)
		go server.Serve(listener) //nolint:errcheck // the calls would fail
		t.Cleanup(server.Stop)
		state.Addresses = append(state.Addresses, resolver.Address{Addr: listener.Addr().String()})
	}
	names := manual.NewBuilderWithScheme("test")
	names.InitialState(state)
	options.DialOptions = []grpc.DialOption{grpc.WithResolvers(names), grpc.WithNoProxy()}
	c, err := client.New("test:///usher", options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return func() error {
		_, err := c.GetSnapshot(t.Context(), &usherv1.GetSnapshotRequest{})
		return err
	}
}

func TestTakesTurnsAndRetriesOnAnotherReplica(t *testing.T) {
	replicas := []*replica{answering(codes.OK), answering(codes.OK), answering(codes.Unavailable)}
	call := connect(t, client.Options{Timeout: time.Minute}, replicas...)
	for start := time.Now(); replicas[0].calls.Load() == 0 || replicas[1].calls.Load() == 0 || replicas[2].calls.Load() == 0; {
		if _ = call(); time.Since(start) > time.Minute {
			t.Fatal("a replica was never tried")
		}
	}
	before := replicas[0].calls.Load()
	for range 20 {
		if err := call(); err != nil {
			t.Fatal(err)
		}
	}
	if got := replicas[0].calls.Load() - before; got != 10 {
		t.Errorf("one of two good replicas answered %d of 20 calls", got)
	}
}

func TestRetriesAreThrottled(t *testing.T) {
	overloaded := answering(codes.Unavailable)
	call := connect(t, client.Options{Timeout: time.Minute}, overloaded)
	if err := call(); status.Code(err) != codes.Unavailable || overloaded.calls.Load() != 4 {
		t.Fatalf("got %v after %d tries, want 4", err, overloaded.calls.Load())
	}
	done := make(chan error)
	for range 100 {
		go func() { done <- call() }()
	}
	for range 100 {
		<-done
	}
	before := overloaded.calls.Load()
	if _ = call(); overloaded.calls.Load() != before+1 {
		t.Error("a server that keeps failing still gets retries")
	}
}

func TestOtherErrorsAreNotRetried(t *testing.T) {
	r := answering(codes.InvalidArgument)
	if err := connect(t, client.Options{Timeout: time.Minute}, r)(); status.Code(err) != codes.InvalidArgument || r.calls.Load() != 1 {
		t.Errorf("got %v after %d tries", err, r.calls.Load())
	}
}

func TestTimeout(t *testing.T) {
	hung := &replica{answer: func(ctx context.Context) error {
		<-t.Context().Done()
		return ctx.Err()
	}}
	if err := connect(t, client.Options{Timeout: 20 * time.Millisecond}, hung)(); status.Code(err) != codes.DeadlineExceeded {
		t.Errorf("got %v", err)
	}
}

func TestSendsItsTokenAndADeadline(t *testing.T) {
	r := &replica{answer: func(ctx context.Context) error {
		got := metadata.ValueFromIncomingContext(ctx, "authorization")
		if _, bounded := ctx.Deadline(); !bounded || len(got) != 1 || got[0] != "Bearer secret" {
			return status.Errorf(codes.Unauthenticated, "got %q, and a deadline: %v", got, bounded)
		}
		return nil
	}}
	if err := connect(t, client.Options{Token: "secret"}, r)(); err != nil {
		t.Error(err)
	}
}
