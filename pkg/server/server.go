// Package server puts the service on the network: gRPC and HTTP listeners, health, load shedding and
// a clean stop.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/server/access"
	"github.com/usher-rec/usher/pkg/server/telemetry"
	"github.com/usher-rec/usher/pkg/service"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/store"
)

const (
	handshakeTimeout = 5 * time.Second
	transferTimeout  = time.Minute
	idleTimeout      = 2 * time.Minute
	maxHeaderBytes   = 64 << 10
	credentialsPoll  = time.Second
)

// Options configure a server.
type Options struct {
	// GRPCAddr and HTTPAddr may have port 0, for any free one.
	GRPCAddr, HTTPAddr string
	Access             access.Options
	// MaxWait is the longest that a call waits for a core before it is refused.
	MaxWait time.Duration
	// MaxConnectionAge makes gRPC clients reconnect, and so find new replicas. Zero means never.
	MaxConnectionAge time.Duration
	// DrainDelay is how long a stopping server goes on answering after it has turned unready.
	DrainDelay time.Duration
	// StopTimeout is how long it then waits for the calls in flight.
	StopTimeout time.Duration
	Profiling   bool
	Log         *slog.Logger
}

// DefaultOptions returns the options of `usher serve` with no flags.
func DefaultOptions() Options {
	return Options{
		GRPCAddr: "127.0.0.1:8980", HTTPAddr: "127.0.0.1:8981",
		MaxWait: time.Second, MaxConnectionAge: 5 * time.Minute, StopTimeout: 10 * time.Second,
		Log: slog.Default(),
	}
}

// Server answers from the last snapshot that it was given.
type Server struct {
	options   Options
	guard     *access.Guard
	metrics   *telemetry.Metrics
	health    *health.Server
	service   *service.Service
	admission *admission

	grpc                       *grpc.Server
	http                       *http.Server
	grpcListener, httpListener net.Listener
	follower                   *store.Follower // nil unless Follow was called

	engine    atomic.Pointer[engine.Engine]
	ready     chan struct{}
	readyOnce sync.Once
	draining  atomic.Bool
	stopping  chan struct{}
}

// Listen reads the credentials and binds both addresses. Serve must follow, and releases them.
func Listen(options Options) (*Server, error) {
	guard, err := access.New(options.Access)
	if err != nil {
		return nil, err
	}
	s := &Server{
		options: options, guard: guard, health: health.NewServer(),
		ready: make(chan struct{}), stopping: make(chan struct{}),
	}
	s.metrics = telemetry.New(s.engine.Load)
	s.service, s.admission = service.New(s.engine.Load), newAdmission(options.MaxWait)
	s.setHealth(grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	if s.grpcListener, err = s.listen(options.GRPCAddr); err != nil {
		return nil, fmt.Errorf("gRPC address: %w", err)
	}
	if s.httpListener, err = s.listen(options.HTTPAddr); err != nil {
		return nil, errors.Join(fmt.Errorf("HTTP address: %w", err), s.grpcListener.Close())
	}
	s.grpc, s.http = s.newGRPC(), s.newHTTP()
	return s, nil
}

func (s *Server) listen(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if err := s.guard.CheckAddress(resolved); err != nil {
		return nil, err
	}
	return net.ListenTCP("tcp", resolved)
}

// GRPCAddr returns the address that was bound for gRPC.
func (s *Server) GRPCAddr() string { return s.grpcListener.Addr().String() }

// HTTPAddr returns the address that was bound for HTTP.
func (s *Server) HTTPAddr() string { return s.httpListener.Addr().String() }

// Ready is closed once the first snapshot is in use.
func (s *Server) Ready() <-chan struct{} { return s.ready }

// Use warms a snapshot and answers new calls from it. Calls in flight finish on the old one.
func (s *Server) Use(ctx context.Context, snap *snapshot.Snapshot) error {
	store.Rest()
	e, err := engine.New(snap)
	if err != nil {
		return err
	}
	store.Rest()
	e.Warm()
	if err := ctx.Err(); err != nil {
		return err
	}
	s.metrics.Expect(snap.Manifest.Defaults)
	s.engine.Store(e)
	s.readyOnce.Do(func() {
		s.setHealth(grpc_health_v1.HealthCheckResponse_SERVING)
		close(s.ready)
	})
	return nil
}

// Follow makes Serve take its snapshots from a channel of a store. Call it at most once, before Serve.
func (s *Server) Follow(from *store.Store, options store.FollowOptions) {
	s.follower = from.Follow(options, s.Use)
	s.metrics.WatchFollower(options.Channel, s.follower.Status)
}

func (s *Server) setHealth(status grpc_health_v1.HealthCheckResponse_ServingStatus) {
	s.health.SetServingStatus("", status)
	s.health.SetServingStatus(usherv1.RecommenderService_ServiceDesc.ServiceName, status)
}

// Serve answers calls until ctx ends, and then drains and stops.
func (s *Server) Serve(ctx context.Context) error {
	s.options.Log.Info("listening", "grpc", s.GRPCAddr(), "http", s.HTTPAddr(), "tls", s.options.Access.CertFile != "")
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return ignore(s.grpc.Serve(s.grpcListener), grpc.ErrServerStopped) })
	group.Go(func() error { return ignore(s.serveHTTP(), http.ErrServerClosed) })
	group.Go(func() error {
		s.reloadCredentials(ctx)
		return nil
	})
	if s.follower != nil {
		group.Go(func() error {
			s.follower.Run(ctx)
			return nil
		})
	}
	<-ctx.Done()
	s.stop(context.WithoutCancel(ctx))
	return group.Wait()
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

func (s *Server) serveHTTP() error {
	if s.http.TLSConfig != nil {
		return s.http.ServeTLS(s.httpListener, "", "")
	}
	return s.http.Serve(s.httpListener)
}

// reloadCredentials reads the files again and again, since a mounted secret changes by a swap of
// links that file notifications miss.
func (s *Server) reloadCredentials(ctx context.Context) {
	reported := ""
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(credentialsPoll):
		}
		err := s.guard.Reload()
		if err == nil {
			s.metrics.StaleCredentials.Set(0)
			reported = ""
			continue
		}
		s.metrics.StaleCredentials.Set(1)
		if err.Error() != reported {
			reported = err.Error()
			s.options.Log.Warn("cannot reload credentials, so the old ones stay", "reason", reported)
		}
	}
}

func (s *Server) stop(ctx context.Context) {
	s.options.Log.Info("stopping", "drain_delay", s.options.DrainDelay)
	s.draining.Store(true)
	s.health.Shutdown()
	s.http.SetKeepAlivesEnabled(false)
	time.Sleep(s.options.DrainDelay)
	close(s.stopping)

	ctx, cancel := context.WithTimeout(ctx, s.options.StopTimeout)
	defer cancel()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		s.grpc.GracefulStop()
	}()
	_ = s.http.Shutdown(ctx) // fails only when ctx ends, which the select sees
	select {
	case <-finished:
	case <-ctx.Done():
		s.options.Log.Warn("cutting off the calls that did not finish in time")
		s.grpc.Stop()
	}
	_ = s.http.Close() // the listener is closed already
}
