package ials_test

import (
	"math"
	"slices"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
	"github.com/usher-rec/usher/pkg/model/ials"
	"github.com/usher-rec/usher/pkg/model/modeltest"
)

func TestContracts(t *testing.T) { modeltest.Run(t, ials.Name, nil) }

// The gradient is taken cell by cell from the objective's definition.
func TestFitReachesAStationaryPoint(t *testing.T) {
	const alpha, l2, rowL2, rank = 3, 2, 0.1, 4
	data := dataset.Synthetic{Users: 80, Items: 50, Ratings: 1000, Seed: 1}.Build()
	f := modeltest.Fit(t, data, ials.Name, map[string]string{
		"ials.factors": "4", "ials.epochs": "400", "ials.alpha": "3", "ials.l2": "2", "ials.row_l2": "0.1", "ials.grading": "0",
	}).Models[ials.Name].(*form.Factors)

	users, items := make([]float32, len(f.Users.Data)), make([]float32, len(f.Items.Data))
	for user := range f.Users.Rows {
		scores := modeltest.Scores(f, data, model.StoredQuery(data, int32(user)))
		for item, score := range scores {
			miss, ridge := score, float32(0)
			if _, rated := data.Ratings.Row(user).Find(int32(item)); rated {
				miss, ridge = (1+alpha)*(score-1), rowL2
			}
			for k, x := range f.Users.Row(user) {
				v := f.Items.Row(item)[k]
				users[user*rank+k] += miss*v + (ridge+l2/float32(f.Items.Rows))*x
				items[item*rank+k] += miss*x + (ridge+l2/float32(f.Users.Rows))*v
			}
		}
	}
	gradient := slices.Concat(users, items)
	if steepest := max(slices.Max(gradient), -slices.Min(gradient)); !(steepest < 0.02) {
		t.Errorf("the gradient reaches %v", steepest)
	}
	if largest := slices.Max(f.Items.Data); largest < 0.1 {
		t.Errorf("the factors collapsed to %v", largest)
	}
}

func TestASentHistoryScoresAsAStoredOne(t *testing.T) {
	data := dataset.Synthetic{Users: 100, Items: 60, Ratings: 1500, Seed: 2}.Build()
	m := modeltest.Fit(t, data, ials.Name, nil).Models[ials.Name]
	stored := model.StoredQuery(data, 5)
	sent := model.Query{User: -1, Ratings: stored.Ratings, Changed: true}
	near := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-6 }
	if a, b := modeltest.Scores(m, data, stored), modeltest.Scores(m, data, sent); !slices.EqualFunc(a, b, near) {
		t.Errorf("stored %v, sent %v", a, b)
	}
}
