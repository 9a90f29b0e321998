package server

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"

	"google.golang.org/grpc/codes"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/server/telemetry"
	"github.com/usher-rec/usher/pkg/service"
)

// guarded is the service as both transports call it: it sheds load, contains panics and counts answers.
type guarded struct {
	service   *service.Service
	admission *admission
	metrics   *telemetry.Metrics
	log       *slog.Logger
}

func call[Request, Reply any](
	ctx context.Context, g *guarded, method func(context.Context, Request) (*Reply, error), request Request,
) (reply *Reply, err error) {
	began, err := g.admission.enter(ctx)
	if err != nil {
		if err == g.admission.overloaded { //nolint:errorlint // never wrapped
			g.metrics.Shed.Inc()
		}
		return nil, err
	}
	defer func() {
		g.admission.leave(began)
		if cause := recover(); cause != nil {
			reply, err = nil, g.panicked(cause)
		}
	}()
	if reply, err = method(ctx, request); err == nil {
		g.metrics.CountAnswers(reply)
	}
	return reply, err
}

func (g *guarded) panicked(cause any) error {
	g.metrics.Panics.Inc()
	described := fmt.Sprintf("%T", cause) // a value could quote the request
	if fault, ok := cause.(runtime.Error); ok {
		described = fault.Error()
	}
	g.log.Error("a call panicked", "cause", described, "stack", string(debug.Stack()))
	return service.Failure(codes.Internal, "PANIC", "the server failed on this call; its log has the cause")
}

func (g *guarded) Predict(ctx context.Context, r *usherv1.PredictRequest) (*usherv1.PredictResponse, error) {
	return call(ctx, g, g.service.Predict, r)
}

func (g *guarded) Recommend(ctx context.Context, r *usherv1.RecommendRequest) (*usherv1.RecommendResponse, error) {
	return call(ctx, g, g.service.Recommend, r)
}

func (g *guarded) SimilarItems(
	ctx context.Context, r *usherv1.SimilarItemsRequest,
) (*usherv1.SimilarItemsResponse, error) {
	return call(ctx, g, g.service.SimilarItems, r)
}

func (g *guarded) MeasureError(
	ctx context.Context, r *usherv1.MeasureErrorRequest,
) (*usherv1.MeasureErrorResponse, error) {
	return call(ctx, g, g.service.MeasureError, r)
}

func (g *guarded) GetSnapshot(ctx context.Context, r *usherv1.GetSnapshotRequest) (*usherv1.GetSnapshotResponse, error) {
	return call(ctx, g, g.service.GetSnapshot, r)
}

//nolint:revive,staticcheck // the generated name
func (g *guarded) ListIds(ctx context.Context, r *usherv1.ListIdsRequest) (*usherv1.ListIdsResponse, error) {
	return call(ctx, g, g.service.ListIds, r)
}
