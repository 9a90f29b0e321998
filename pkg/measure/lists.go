package measure

import (
	"context"
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
)

// Judge is a user whose list can be scored: one with held-out likes.
type Judge struct {
	UserID string
	Likes  []string // sorted
}

// Judges returns the users who have held-out likes, by the threshold of the training data. Users with
// no training rows count only if visitors is set. Above a limit other than 0 they are evenly thinned.
func Judges(trained, held *dataset.Dataset, visitors bool, limit int) []Judge {
	relabelled := *held
	relabelled.Relevant = trained.Relevant
	likes := make([][]string, held.Users.Len())
	for like := range relabelled.Likes {
		likes[like.User] = append(likes[like.User], held.Items.At(like.Item))
	}
	var judges []Judge
	for user, liked := range likes {
		if len(liked) == 0 {
			continue
		}
		id := held.Users.At(int32(user))
		known := int(trained.Users.Index(id))
		if visitors || known >= 0 && trained.Ratings.Row(known).Len()+trained.Events.Row(known).Len() > 0 {
			slices.Sort(liked)
			judges = append(judges, Judge{id, liked})
		}
	}
	if limit == 0 || len(judges) <= limit {
		return judges
	}
	thinned := make([]Judge, limit)
	for i := range thinned {
		thinned[i] = judges[i*len(judges)/limit]
	}
	return thinned
}

// Lists holds a model's top N for each judge.
type Lists struct {
	N      int
	Judges []Judge
	Items  [][]string
}

// Recommend asks the named model for each judge's best n of the whole catalogue.
func Recommend(ctx context.Context, e *engine.Engine, name string, judges []Judge, n int) (Lists, error) {
	lists := Lists{N: n, Judges: judges, Items: make([][]string, len(judges))}
	return lists, firstError(parallel.Map(len(judges), 16, func(lo, hi int) error {
		for j := lo; j < hi; j++ {
			subject := engine.Subject{UserID: judges[j].UserID, Model: name}
			list, err := e.Recommend(ctx, engine.ListRequest{Subject: subject, Count: n, Unrated: true})
			if err != nil {
				return err
			}
			lists.Items[j] = make([]string, len(list.Items))
			for rank, item := range list.Items {
				lists.Items[j][rank] = item.ID
			}
		}
		return nil
	}))
}

// PerJudge applies a metric to each list, given the ranks of its hits, from 0, and the number of likes.
func (l Lists) PerJudge(metric func(hits []int, likes int) float64) []float64 {
	values := make([]float64, len(l.Judges))
	var hits []int
	for j, judge := range l.Judges {
		hits = hits[:0]
		for rank, id := range l.Items[j] {
			if _, liked := slices.BinarySearch(judge.Likes, id); liked {
				hits = append(hits, rank)
			}
		}
		values[j] = metric(hits, len(judge.Likes))
	}
	return values
}

// NDCG returns each judge's normalised discounted cumulative gain, with a gain of 1 for a like.
func (l Lists) NDCG() []float64 {
	discount := func(rank int) float64 { return 1 / math.Log2(float64(rank+2)) }
	return l.PerJudge(func(hits []int, likes int) float64 {
		var gained, ideal float64
		for _, rank := range hits {
			gained += discount(rank)
		}
		for rank := range min(likes, l.N) {
			ideal += discount(rank)
		}
		return gained / ideal
	})
}
