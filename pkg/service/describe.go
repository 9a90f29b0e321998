package service

import (
	"context"
	"slices"
	"sort"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// GetSnapshot describes the snapshot being served.
func (s *Service) GetSnapshot(ctx context.Context, _ *usherv1.GetSnapshotRequest) (*usherv1.GetSnapshotResponse, error) {
	e, err := s.begin(ctx, nil)
	if err != nil {
		return nil, err
	}
	manifest := &e.Snapshot().Manifest
	data, defaults := manifest.Data, manifest.Defaults
	reply := &usherv1.GetSnapshotResponse{
		SnapshotId: manifest.ID,
		CreateTime: timestamppb.New(manifest.Created), Age: durationpb.New(time.Since(manifest.Created).Round(time.Second)),
		UserCount: int64(data.Users), ItemCount: int64(data.Items), ListedItemCount: int64(data.ListedItems),
		TagCount: int64(data.Tags), RatingCount: int64(data.Ratings), EventCount: int64(data.Events),
		DefaultPredictModel: defaults.Predict, DefaultRecommendModel: defaults.Recommend,
		DefaultVisitorModel: defaults.Visitor,
	}
	if !data.Newest.IsZero() {
		reply.NewestRatingTime = timestamppb.New(data.Newest)
	}
	if data.Ratings > 0 {
		reply.Scale = &usherv1.Scale{Min: data.Scale.Min, Max: data.Scale.Max}
	}
	kinds := map[model.Kind]usherv1.ModelKind{
		model.Rating:     usherv1.ModelKind_MODEL_KIND_RATING,
		model.Ranking:    usherv1.ModelKind_MODEL_KIND_RANKING,
		model.Similarity: usherv1.ModelKind_MODEL_KIND_SIMILARITY,
	}
	for _, info := range manifest.Models {
		reply.Models = append(reply.Models, &usherv1.Model{
			Name: info.Name, Kind: kinds[info.Kind], FoldsIn: info.FoldsIn,
			Rmse: toEstimate(info.Figures.RMSE), Mae: toEstimate(info.Figures.MAE), Ndcg: toEstimate(info.Figures.NDCG),
		})
	}
	return reply, nil
}

func toEstimate(e snapshot.Estimate) *usherv1.Estimate {
	if e.Count == 0 {
		return nil
	}
	return &usherv1.Estimate{Value: e.Value, StandardError: e.StdErr, Count: int64(e.Count)}
}

// ListIds lists the snapshot's users or items in byte order.
//
//nolint:revive // the generated name
func (s *Service) ListIds(ctx context.Context, request *usherv1.ListIdsRequest) (*usherv1.ListIdsResponse, error) {
	e, err := s.begin(ctx, checkListIDs(request))
	if err != nil {
		return nil, err
	}
	ids := e.Snapshot().Data.Users
	if request.GetKind() == usherv1.IdKind_ID_KIND_ITEM {
		ids = e.Snapshot().Data.Items
	}
	count := countOr(request.GetCount(), defaultIDCount)
	var next []string
	for _, run := range [][2]int{{0, ids.Sorted}, {ids.Sorted, ids.Len()}} { // each is in byte order
		first := run[0] + sort.Search(run[1]-run[0], func(i int) bool {
			return ids.At(int32(run[0]+i)) > request.GetAfterId()
		})
		for i := first; i < min(run[1], first+count+1); i++ {
			next = append(next, ids.At(int32(i)))
		}
	}
	slices.Sort(next)
	return &usherv1.ListIdsResponse{
		Ids: next[:min(count, len(next))], More: len(next) > count, SnapshotId: e.Snapshot().Manifest.ID,
	}, nil
}
