// Package service is the API over an engine: it checks requests against the limits, converts them,
// and turns failures into status codes. It knows nothing of transports.
package service

import (
	"context"
	"strings"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/engine"
)

// Service implements usherv1.RecommenderServiceServer.
type Service struct {
	current func() *engine.Engine
}

// New returns a service that calls current once for each request, and answers from that engine to
// the end. While current returns nil, calls are UNAVAILABLE.
func New(current func() *engine.Engine) *Service { return &Service{current: current} }

// begin returns the engine for a request, or else the reason not to start on it.
func (s *Service) begin(ctx context.Context, invalid error) (*engine.Engine, error) {
	if invalid != nil {
		return nil, toStatus(invalid)
	}
	if err := ctx.Err(); err != nil {
		return nil, toStatus(err)
	}
	e := s.current()
	if e == nil {
		return nil, toStatus(errNotReady)
	}
	return e, nil
}

// Predict predicts a user's rating of each item.
func (s *Service) Predict(ctx context.Context, request *usherv1.PredictRequest) (*usherv1.PredictResponse, error) {
	e, err := s.begin(ctx, checkPredict(request))
	if err != nil {
		return nil, err
	}
	answer, err := e.Predict(toSubject(request), request.GetItemIds())
	if err != nil {
		return nil, toStatus(err)
	}
	predictions, block := newMessages[usherv1.Prediction](len(answer.Ratings))
	for i, p := range answer.Ratings {
		block[i].ItemId, block[i].Rating, block[i].Source = request.GetItemIds()[i], p.Rating, toSource(p.Source)
	}
	return &usherv1.PredictResponse{
		Predictions: predictions, SnapshotId: e.Snapshot().Manifest.ID,
		Model: answer.Model, RecentRatingsIgnored: answer.RecentIgnored,
	}, nil
}

// Recommend lists the best items for a user.
func (s *Service) Recommend(
	ctx context.Context, request *usherv1.RecommendRequest,
) (*usherv1.RecommendResponse, error) {
	e, err := s.begin(ctx, checkRecommend(request))
	if err != nil {
		return nil, err
	}
	page, err := openPage(request.GetPageToken(), listOfUser, request.GetUserId())
	if err != nil {
		return nil, toStatus(err)
	}
	filter := toFilter(request.GetFilter(), page.served)
	filter.IncludeSeen = request.GetIncludeSeen()
	list, err := e.Recommend(ctx, engine.ListRequest{
		Subject: toSubject(request), Filter: filter,
		Count: countOr(request.GetCount(), DefaultCount), Reasons: request.GetIncludeReasons(),
	})
	if err != nil {
		return nil, toStatus(err)
	}
	return &usherv1.RecommendResponse{
		Items: toItems(list.Items), SnapshotId: e.Snapshot().Manifest.ID,
		Model: list.Model, RecentRatingsIgnored: list.RecentIgnored, NextPageToken: page.next(list),
	}, nil
}

// SimilarItems lists the items most like a basket of seeds.
func (s *Service) SimilarItems(
	ctx context.Context, request *usherv1.SimilarItemsRequest,
) (*usherv1.SimilarItemsResponse, error) {
	e, err := s.begin(ctx, checkSimilar(request))
	if err != nil {
		return nil, err
	}
	page, err := openPage(request.GetPageToken(), listOfSeeds, request.GetItemIds()...)
	if err != nil {
		return nil, toStatus(err)
	}
	list, err := e.Similar(ctx, engine.SimilarRequest{
		ItemIDs: request.GetItemIds(), Filter: toFilter(request.GetFilter(), page.served),
		Count: countOr(request.GetCount(), DefaultCount),
	})
	if err != nil {
		return nil, toStatus(err)
	}
	return &usherv1.SimilarItemsResponse{
		Items: toItems(list.Items), SnapshotId: e.Snapshot().Manifest.ID,
		Model: list.Model, NextPageToken: page.next(list),
	}, nil
}

func countOr(count int32, fallback int) int {
	if count == 0 {
		return fallback
	}
	return int(count)
}

// subjectRequest is a request about one user.
type subjectRequest interface {
	GetUserId() string
	GetModel() string
	GetRecentRatings() []*usherv1.RecentRating
}

func toSubject(request subjectRequest) engine.Subject {
	subject := engine.Subject{UserID: request.GetUserId(), Model: request.GetModel()}
	if recent := request.GetRecentRatings(); len(recent) > 0 {
		subject.Recent = make([]engine.Recent, len(recent))
		for i, r := range recent {
			subject.Recent[i] = engine.Recent{ItemID: r.GetItemId(), Rating: r.GetRating(), Rated: r.Rating != nil}
		}
	}
	return subject
}

func toFilter(filter *usherv1.Filter, served []string) engine.Filter {
	return engine.Filter{
		Exclude: filter.GetExcludeItemIds(), Served: served,
		Only: filter.GetOnly().GetItemIds(), Restricted: filter.GetOnly() != nil,
		AllTags: filter.GetAllTags(), AnyTags: filter.GetAnyTags(), NoneTags: filter.GetNoneTags(),
	}
}

// toItems converts a list. The result points into items.
func toItems(items []engine.Item) []*usherv1.Item {
	converted, block := newMessages[usherv1.Item](len(items))
	for i := range items {
		from, to := &items[i], &block[i]
		to.ItemId, to.Title, to.Score, to.Source = from.ID, from.Title, from.Score, toSource(from.Source)
		if from.Rated {
			to.PredictedRating = &from.Rating
		}
		for j := range from.Reasons {
			reason := &usherv1.Reason{ItemId: from.Reasons[j].ID, Title: from.Reasons[j].Title}
			if from.Reasons[j].Rated {
				reason.Rating = &from.Reasons[j].Rating
			}
			to.Reasons = append(to.Reasons, reason)
		}
	}
	return converted
}

// newMessages allocates a repeated field's messages in one block.
func newMessages[Message any](n int) (pointers []*Message, block []Message) {
	pointers, block = make([]*Message, n), make([]Message, n)
	for i := range block {
		pointers[i] = &block[i]
	}
	return pointers, block
}

func toSource(source engine.Source) usherv1.Source {
	return [...]usherv1.Source{
		engine.Personalised: usherv1.Source_SOURCE_PERSONALISED,
		engine.Baseline:     usherv1.Source_SOURCE_BASELINE,
		engine.Tags:         usherv1.Source_SOURCE_TAGS,
		engine.ItemAverage:  usherv1.Source_SOURCE_ITEM_AVERAGE,
		engine.UserAverage:  usherv1.Source_SOURCE_USER_AVERAGE,
		engine.Average:      usherv1.Source_SOURCE_AVERAGE,
		engine.Popular:      usherv1.Source_SOURCE_POPULAR,
		engine.Unknown:      usherv1.Source_SOURCE_UNKNOWN,
	}[source]
}

// SourceNames returns each source's name in metrics and batch output, such as "item_average", by number.
func SourceNames() []string {
	names := make([]string, len(usherv1.Source_name))
	for number, name := range usherv1.Source_name {
		names[number] = strings.ToLower(strings.TrimPrefix(name, "SOURCE_"))
	}
	return names
}
