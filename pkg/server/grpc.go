package server

import (
	"context"
	"crypto/x509"
	"runtime"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/server/telemetry"
	"github.com/usher-rec/usher/pkg/service"
)

// TransportTuning returns the gRPC options that bear on speed, so that a benchmark's peer can share them.
func TransportTuning() []grpc.ServerOption {
	return []grpc.ServerOption{
		// A new goroutine would grow its stack on every call.
		grpc.NumStreamWorkers(uint32(max(64, 16*runtime.GOMAXPROCS(0)))),
		// Fixed windows do away with the pings that size them.
		grpc.StaticStreamWindowSize(256 << 10), grpc.StaticConnWindowSize(service.MaxRequestBytes),
	}
}

func (s *Server) newGRPC() *grpc.Server {
	options := append(TransportTuning(),
		grpc.MaxRecvMsgSize(service.MaxRequestBytes), grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.MaxConcurrentStreams(2*maxWaiting), grpc.ConnectionTimeout(handshakeTimeout),
		grpc.KeepaliveParams(keepalive.ServerParameters{
			MaxConnectionAge: s.options.MaxConnectionAge, MaxConnectionAgeGrace: transferTimeout,
		}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.StreamInterceptor(s.interceptStream),
	)
	if config := s.guard.TLS("h2"); config != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(config)))
	}
	server := grpc.NewServer(options...)
	description := usherv1.RecommenderService_ServiceDesc
	description.Methods = slices.Clone(description.Methods)
	for i, method := range description.Methods {
		description.Methods[i].Handler = s.wrapHandler(method.Handler, s.metrics.Method("grpc", method.MethodName))
	}
	server.RegisterService(&description, s.guarded)
	grpc_health_v1.RegisterHealthServer(server, s.health)
	reflection.Register(server)
	return server
}

// wrapHandler does what an interceptor cannot: it refuses a stranger before reading the request, and
// counts requests that could not be read.
func (s *Server) wrapHandler(handler grpc.MethodHandler, metrics *telemetry.Method) grpc.MethodHandler {
	return func(impl any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (reply any, err error) {
		start := time.Now()
		if err = s.authorise(ctx); err == nil {
			reply, err = handler(impl, ctx, decode, nil)
		}
		metrics.Observe(status.Code(err), time.Since(start))
		return reply, err
	}
}

func (s *Server) authorise(ctx context.Context) error {
	if !s.guard.NeedsCredentials() {
		return nil
	}
	var chains [][]*x509.Certificate
	if caller, ok := peer.FromContext(ctx); ok {
		if info, ok := caller.AuthInfo.(credentials.TLSInfo); ok {
			chains = info.State.VerifiedChains
		}
	}
	return s.allow(metadata.ValueFromIncomingContext(ctx, "authorization"), chains)
}

func (s *Server) allow(authorization []string, chains [][]*x509.Certificate) error {
	if err := s.guard.Allow(authorization, chains); err != nil {
		return service.Failure(codes.Unauthenticated, "BAD_CREDENTIALS", err.Error())
	}
	return nil
}

// interceptStream guards reflection, and ends health watches at shutdown, which would wait for them.
func (s *Server) interceptStream(impl any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if info.FullMethod != grpc_health_v1.Health_Watch_FullMethodName {
		if err := s.authorise(stream.Context()); err != nil {
			return err
		}
		return handler(impl, stream)
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	go func() {
		select {
		case <-s.stopping:
			cancel()
		case <-ctx.Done():
		}
	}()
	err := handler(impl, streamWithContext{stream, ctx})
	if ctx.Err() != nil && stream.Context().Err() == nil {
		return status.Error(codes.Unavailable, "the server is stopping")
	}
	return err
}

type streamWithContext struct {
	grpc.ServerStream
	ctx context.Context //nolint:containedctx // a stream's context is one of its methods
}

func (s streamWithContext) Context() context.Context { return s.ctx }
