package server

import (
	"context"
	"crypto/x509"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/usher-rec/usher/pkg/service"
)

// allow checks a call's credentials. Both transports do so before they read its request.
func (s *Server) allow(authorization []string, chains [][]*x509.Certificate) error {
	if err := s.guard.Allow(authorization, chains); err != nil {
		return service.Failure(codes.Unauthenticated, "BAD_CREDENTIALS", err.Error())
	}
	return nil
}

// answer is the path of every call on both transports: it sheds load, contains a panic and counts
// what was answered. The request is decoded only once admitted, since that can take a great deal of
// time and memory too.
func (s *Server) answer(
	ctx context.Context, handler grpc.MethodHandler, request []byte, unmarshal func([]byte, proto.Message) error,
) (reply any, err error) {
	began, err := s.admission.enter(ctx, len(request))
	if err != nil {
		if err == s.admission.overloaded { //nolint:errorlint // never wrapped
			s.metrics.Shed.Inc()
		}
		return nil, err
	}
	defer func() {
		s.admission.leave(began)
		if cause := recover(); cause != nil {
			reply, err = nil, s.panicked(cause)
		}
	}()
	decode := func(message any) error {
		if err := unmarshal(request, message.(proto.Message)); err != nil {
			return malformed(err.Error())
		}
		return nil
	}
	if reply, err = handler(s.service, ctx, decode, nil); err == nil {
		s.metrics.CountAnswers(reply)
	}
	return reply, err
}

func malformed(problem string) error {
	// A decoder's error can quote any amount of the request, which need not be text.
	message := fmt.Sprintf("cannot read the request: %.300s", strings.ToValidUTF8(problem, "?"))
	return service.Failure(codes.InvalidArgument, "MALFORMED", message)
}

func (s *Server) panicked(cause any) error {
	s.metrics.Panics.Inc()
	described := fmt.Sprintf("%T", cause) // a value could quote the request
	if fault, ok := cause.(runtime.Error); ok {
		described = fault.Error()
	}
	s.options.Log.Error("a call panicked", "cause", described, "stack", string(debug.Stack()))
	return service.Failure(codes.Internal, "PANIC", "the server failed on this call; its log has the cause")
}
