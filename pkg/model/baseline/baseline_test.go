package baseline_test

import (
	"math"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/modeltest"
)

func TestContract(t *testing.T) { modeltest.Run(t, model.Baseline, nil) }

// In a full table the two sides separate: a bias is its row's total gap from the mean over n + shrink.
func TestBiasesOfAFullTable(t *testing.T) {
	var b dataset.Builder
	b.AddRating("a", "x", 5, dataset.NoTime)
	b.AddRating("a", "y", 3, dataset.NoTime)
	b.AddRating("b", "x", 3, dataset.NoTime)
	b.AddRating("b", "y", 1, dataset.NoTime)
	data, _ := b.Build(nil)
	snap := modeltest.Fit(t, data, model.Baseline, map[string]string{"baseline.user_shrink": "2", "baseline.item_shrink": "6"})

	stranger := model.StoredQuery(data, 0)
	stranger.User, stranger.Changed = -1, true
	for _, q := range []model.Query{model.StoredQuery(data, 0), stranger} {
		got := modeltest.Scores(snap.Models[model.Baseline], data, q)
		for item, want := range []float64{3 + 2.0/4 + 2.0/8, 3 + 2.0/4 - 2.0/8} {
			if math.Abs(float64(got[item])-want) > 1e-5 {
				t.Errorf("user %d, item %d: got %v, want %v", q.User, item, got[item], want)
			}
		}
	}
}
