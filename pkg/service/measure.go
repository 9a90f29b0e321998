package service

import (
	"context"
	"fmt"
	"math"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/engine"
)

// MeasureError compares predictions with ratings that users really gave.
func (s *Service) MeasureError(
	ctx context.Context, request *usherv1.MeasureErrorRequest,
) (*usherv1.MeasureErrorResponse, error) {
	e, err := s.begin(ctx, checkMeasure(request))
	if err != nil {
		return nil, err
	}
	// Predicting nothing settles the model, and fails as Predict would, even if every pair is skipped.
	probe, err := e.Predict(engine.Subject{Model: request.GetModel()}, nil)
	if err != nil {
		return nil, toStatus(err)
	}
	reply := &usherv1.MeasureErrorResponse{SnapshotId: e.Snapshot().Manifest.ID, Model: probe.Model}
	users, err := unseenByUser(e, request.GetRatings())
	if err != nil {
		return nil, toStatus(err)
	}
	var squared, absolute float64
	for _, user := range users {
		if err := ctx.Err(); err != nil {
			return nil, toStatus(err)
		}
		answer, err := e.Predict(engine.Subject{UserID: user.id, Model: request.GetModel()}, user.items)
		if err != nil {
			return nil, toStatus(err)
		}
		for i, p := range answer.Ratings {
			miss := float64(p.Rating) - float64(user.ratings[i])
			squared, absolute = squared+miss*miss, absolute+math.Abs(miss)
			reply.Count++
			if p.Source != engine.Personalised {
				reply.FallbackCount++
			}
		}
	}
	reply.SkippedCount = int32(len(request.GetRatings())) - reply.GetCount()
	if n := float64(reply.GetCount()); n > 0 {
		reply.Rmse, reply.Mae = new(math.Sqrt(squared/n)), new(absolute/n)
	}
	return reply, nil
}

type userRatings struct {
	id      string
	items   []string
	ratings []float32
}

// unseenByUser gathers the ratings that were not trained on, so that each user is prepared once.
func unseenByUser(e *engine.Engine, ratings []*usherv1.ObservedRating) ([]*userRatings, error) {
	var users []*userRatings
	byID, scale := map[string]*userRatings{}, e.Snapshot().Data.Scale
	for i, r := range ratings {
		if !scale.Contains(r.GetRating()) {
			return nil, invalid(fmt.Sprintf("ratings[%d].rating", i),
				"%v is not on the scale %v to %v", r.GetRating(), scale.Min, scale.Max)
		}
		if e.TrainedOn(r.GetUserId(), r.GetItemId()) {
			continue
		}
		user := byID[r.GetUserId()]
		if user == nil {
			user = &userRatings{id: r.GetUserId()}
			byID[user.id], users = user, append(users, user)
		}
		user.items, user.ratings = append(user.items, r.GetItemId()), append(user.ratings, r.GetRating())
	}
	return users, nil
}
