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
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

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
		grpc.StreamInterceptor(s.interceptStream), grpc.ForceServerCodecV2(lateCodec{encoding.GetCodecV2("proto")}),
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
	server.RegisterService(&description, s.service)
	grpc_health_v1.RegisterHealthServer(server, s.health)
	reflection.Register(server)
	return server
}

// wrapHandler takes the place of an interceptor, which would run only after the request was decoded.
func (s *Server) wrapHandler(handler grpc.MethodHandler, metrics *telemetry.Method) grpc.MethodHandler {
	return func(_ any, ctx context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (reply any, err error) {
		start := time.Now()
		defer func() { metrics.Observe(status.Code(err), time.Since(start)) }()
		if err := s.authorise(ctx); err != nil {
			return nil, err
		}
		var request undecoded
		if err := receive(&request); err != nil {
			return nil, err
		}
		return s.answer(ctx, handler, request, proto.Unmarshal)
	}
}

// undecoded is a request as it came.
type undecoded []byte

// lateCodec is the protobuf codec, but for leaving an undecoded request alone.
type lateCodec struct{ encoding.CodecV2 }

func (c lateCodec) Unmarshal(data mem.BufferSlice, into any) error {
	if request, ok := into.(*undecoded); ok {
		*request = data.Materialize()
		return nil
	}
	return c.CodecV2.Unmarshal(data, into)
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

// interceptStream guards reflection, and ends health watches at shutdown, which would wait for them.
func (s *Server) interceptStream(
	impl any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler,
) error {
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
	ctx context.Context
}

func (s streamWithContext) Context() context.Context { return s.ctx }
