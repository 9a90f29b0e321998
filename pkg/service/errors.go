package service

import (
	"context"
	"errors"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/protoadapt"

	"github.com/usher-rec/usher/pkg/engine"
)

var errNotReady = errors.New("no snapshot is loaded yet")

// Failure is a status whose ErrorInfo gives a reason that programs can rely on, such as "OVERLOADED".
func Failure(code codes.Code, reason, message string) error {
	return withDetail(code, message, &errdetails.ErrorInfo{Reason: reason, Domain: "usher.v1"})
}

func withDetail(code codes.Code, message string, detail protoadapt.MessageV1) error {
	plain := status.New(code, message)
	if detailed, err := plain.WithDetails(detail); err == nil {
		return detailed.Err()
	}
	return plain.Err()
}

func toStatus(err error) error {
	if bad, ok := errors.AsType[*engine.RequestError](err); ok {
		return withDetail(codes.InvalidArgument, bad.Error(), &errdetails.BadRequest{
			FieldViolations: []*errdetails.BadRequest_FieldViolation{{Field: bad.Field, Description: bad.Problem}},
		})
	}
	switch {
	case errors.Is(err, errNotReady):
		return Failure(codes.Unavailable, "NOT_READY", err.Error())
	case errors.Is(err, engine.ErrNoRatings):
		return Failure(codes.FailedPrecondition, "NO_RATINGS", err.Error())
	case errors.Is(err, errTooDeep):
		return Failure(codes.OutOfRange, "PAGED_TOO_DEEP", err.Error())
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return status.FromContextError(err).Err()
	}
	return status.Error(codes.Internal, err.Error())
}
