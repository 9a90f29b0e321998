package popular_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/modeltest"
)

func TestContracts(t *testing.T) { modeltest.Run(t, model.Popular, nil) }

func visitorScores(t *testing.T, b *dataset.Builder, name string, set map[string]string) []float32 {
	t.Helper()
	data, _ := b.Build(nil)
	data.Relevant = 4
	return modeltest.Scores(modeltest.Fit(t, data, name, set).Models[name], data, model.Query{User: -1, Changed: true})
}

func TestPopularCountsLikes(t *testing.T) {
	var b dataset.Builder
	b.AddRating("ann", "a", 5, dataset.NoTime)
	b.AddRating("bob", "a", 4, dataset.NoTime)
	b.AddRating("ann", "b", 3, dataset.NoTime)
	b.AddEvent("bob", "c", 40, dataset.NoTime)
	if got, want := visitorScores(t, &b, model.Popular, nil), []float32{2, 0, 1}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

const day = 24 * 60 * 60

func TestTrendingFadesLikes(t *testing.T) {
	var b dataset.Builder
	b.AddRating("ann", "a", 5, 10*day)
	b.AddRating("bob", "a", 1, 10*day)
	b.AddEvent("ann", "b", 1, 8*day)
	got := visitorScores(t, &b, model.Trending, map[string]string{"trending.half_life_days": "1"})
	for item, want := range []float64{1 * 2.0 / 4, 0.25 * 1.25 / 2.25} {
		if math.Abs(float64(got[item])-want) > 1e-6 {
			t.Errorf("item %d scores %v, want %v", item, got[item], want)
		}
	}
}

func TestTrendingFollowsTheDataSpan(t *testing.T) {
	for _, span := range []int64{day, 3650 * day} {
		for _, stray := range []int64{dataset.NoTime, -1e12, 1e12} {
			var b dataset.Builder
			for user := range 100 {
				b.AddRating(fmt.Sprint("early", user), "old hit", 5, 0)
				b.AddRating(fmt.Sprint("late", user/2), "new hit", 5, span)
				b.AddRating(fmt.Sprint("late", user/2), "new flop", 5, span)
				b.AddRating(fmt.Sprint("critic", user), "new flop", 1, span)
			}
			b.AddRating("wrong clock", "stray", 5, stray)
			scores := visitorScores(t, &b, model.Trending, nil)
			flop, hit, old, lone := scores[0], scores[1], scores[2], scores[3]
			if !(hit > flop && flop > old && flop > lone) {
				t.Errorf("span %d, stray time %d: hit %v, flop %v, old %v, stray %v", span, stray, hit, flop, old, lone)
			}
		}
	}
}

func TestTrendingNeedsTimestamps(t *testing.T) {
	var b dataset.Builder
	b.AddEvent("ann", "a", 1, dataset.NoTime)
	data, _ := b.Build(nil)
	if got := modeltest.Fit(t, data, model.Popular, nil).Manifest.LeftOut[model.Trending]; got != "there are no timestamps" {
		t.Errorf("left out because %q", got)
	}
}
