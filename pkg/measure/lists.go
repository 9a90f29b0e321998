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

// Activity is the number of rows that a user has in the training data.
func Activity(trained *dataset.Dataset, userID string) int {
	ratings, events := history(trained, userID)
	return ratings.Len() + events.Len()
}

func history(trained *dataset.Dataset, userID string) (ratings, events dataset.Row) {
	if user := int(trained.Users.Index(userID)); user >= 0 {
		return trained.Ratings.Row(user), trained.Events.Row(user)
	}
	return ratings, events
}

// Judges returns the users who have held-out likes, by the threshold of the training data. A like of
// an item in the user's training rows does not count, since no list may hold it. Users with no
// training rows count only if visitors is set. Above a limit other than 0 they are evenly thinned.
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
		ratings, events := history(trained, id)
		liked = slices.DeleteFunc(liked, func(itemID string) bool {
			item := trained.Items.Index(itemID)
			_, rated := ratings.Find(item)
			_, seen := events.Find(item)
			return rated || seen
		})
		if len(liked) > 0 && (visitors || ratings.Len()+events.Len() > 0) {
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

// Precision returns the share of each judge's N places that hold a like.
func (l Lists) Precision() []float64 {
	return l.PerJudge(func(hits []int, _ int) float64 { return float64(len(hits)) / float64(l.N) })
}

// Recall returns the share of each judge's likes that were listed.
func (l Lists) Recall() []float64 {
	return l.PerJudge(func(hits []int, likes int) float64 { return float64(len(hits)) / float64(likes) })
}

// Hit returns 1 for each judge who was listed a like, and otherwise 0.
func (l Lists) Hit() []float64 {
	return l.PerJudge(func(hits []int, _ int) float64 { return float64(min(len(hits), 1)) })
}

// AveragePrecision returns, for each judge, the sum of the precisions at the hits over the most hits
// that the list could hold. Its mean is MAP.
func (l Lists) AveragePrecision() []float64 {
	return l.PerJudge(func(hits []int, likes int) (sum float64) {
		for earlier, rank := range hits {
			sum += float64(earlier+1) / float64(rank+1)
		}
		return sum / float64(min(likes, l.N))
	})
}

// Novelty returns the mean self-information of each judge's items, in bits: −log₂ of the share of
// users who have the item in the training data. One more user is counted, who has every item.
func (l Lists) Novelty(trained *dataset.Dataset) []float64 {
	rated, seen := trained.Ratings.ColumnCounts(), trained.Events.ColumnCounts()
	values := make([]float64, len(l.Items))
	for j, ids := range l.Items {
		for _, id := range ids {
			users := 1.0
			if item := int(trained.Items.Index(id)); item >= 0 && item < len(rated) {
				users += float64(rated[item] + seen[item])
			}
			values[j] += math.Log2(float64(trained.Users.Len()+1)/users) / float64(len(ids))
		}
	}
	return values
}

// Exposure counts the lists that each item is in. Its length over the catalogue's is the coverage.
func (l Lists) Exposure() map[string]int {
	counts := map[string]int{}
	for _, ids := range l.Items {
		for _, id := range ids {
			counts[id]++
		}
	}
	return counts
}
