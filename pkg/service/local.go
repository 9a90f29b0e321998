package service

import (
	"context"

	"google.golang.org/grpc"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
)

// Client returns the generated client interface, answered in this process.
func (s *Service) Client() usherv1.RecommenderServiceClient { return local{s} }

type local struct{ service *Service }

func (l local) Predict(
	ctx context.Context, request *usherv1.PredictRequest, _ ...grpc.CallOption,
) (*usherv1.PredictResponse, error) {
	return l.service.Predict(ctx, request)
}

func (l local) Recommend(
	ctx context.Context, request *usherv1.RecommendRequest, _ ...grpc.CallOption,
) (*usherv1.RecommendResponse, error) {
	return l.service.Recommend(ctx, request)
}

func (l local) SimilarItems(
	ctx context.Context, request *usherv1.SimilarItemsRequest, _ ...grpc.CallOption,
) (*usherv1.SimilarItemsResponse, error) {
	return l.service.SimilarItems(ctx, request)
}

func (l local) MeasureError(
	ctx context.Context, request *usherv1.MeasureErrorRequest, _ ...grpc.CallOption,
) (*usherv1.MeasureErrorResponse, error) {
	return l.service.MeasureError(ctx, request)
}

func (l local) GetSnapshot(
	ctx context.Context, request *usherv1.GetSnapshotRequest, _ ...grpc.CallOption,
) (*usherv1.GetSnapshotResponse, error) {
	return l.service.GetSnapshot(ctx, request)
}

func (l local) ListIds( //nolint:revive // the generated name
	ctx context.Context, request *usherv1.ListIdsRequest, _ ...grpc.CallOption,
) (*usherv1.ListIdsResponse, error) {
	return l.service.ListIds(ctx, request)
}
