package ease_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/ease"
	"github.com/usher-rec/usher/pkg/model/modeltest"
)

func TestContracts(t *testing.T) { modeltest.Run(t, ease.Name, nil) }

func TestContractsOnSomeItems(t *testing.T) {
	modeltest.Run(t, ease.Name, map[string]string{"ease.items": "100", "ease.weights": "8"})
}

func fit(t testing.TB, data *dataset.Dataset, options ease.Options) model.Model {
	t.Helper()
	if err := options.Plan(model.Budget{Data: data, Memory: 4 << 30}); err != nil {
		t.Fatal(err)
	}
	m, _, err := options.Fit(t.Context(), model.Job{Data: data, Progress: func(int, int) {}})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func sample() *dataset.Dataset {
	return dataset.Synthetic{Users: 400, Items: 600, Ratings: 12000, Seed: 3}.Build()
}

// The paper's weights for item j are the ridge regression of its column on all the others.
func TestPublishedFormIsRidgeRegression(t *testing.T) {
	const l2 = 20
	data := sample()
	m, items := fit(t, data, ease.Options{Items: -1, Weights: -1, L2: l2}), data.FittedItems()
	for _, target := range []int{0, items / 2, items - 1} {
		x, y := mat.NewDense(data.Users.Len(), items, nil), mat.NewVecDense(data.Users.Len(), nil)
		for e := range data.Ratings.Entries {
			if int(e.Item) == target {
				y.SetVec(int(e.User), 1)
			} else {
				x.Set(int(e.User), int(e.Item), 1)
			}
		}
		var gram mat.Dense
		gram.Mul(x.T(), x)
		for i := range items {
			gram.Set(i, i, gram.At(i, i)+l2)
		}
		var moments, weights, want mat.VecDense
		moments.MulVec(x.T(), y)
		if err := weights.SolveVec(&gram, &moments); err != nil {
			t.Fatal(err)
		}
		want.MulVec(x, &weights)
		for user := range 30 {
			got := modeltest.Scores(m, data, model.StoredQuery(data, int32(user)))[target]
			if !(math.Abs(float64(got)-want.AtVec(user)) < 1e-4) {
				t.Fatalf("user %d, item %d: got %v, want %v", user, target, got, want.AtVec(user))
			}
		}
	}
}

func TestSummaryStandsForTheSmallWeights(t *testing.T) {
	data := sample()
	scores := func(weights, rank int) (all []float64) {
		m := fit(t, data, ease.Options{L2: 100, Weights: weights, Rank: rank})
		for user := range int32(30) {
			for _, score := range modeltest.Scores(m, data, model.StoredQuery(data, user)) {
				all = append(all, float64(score))
			}
		}
		return all
	}
	exact := scores(-1, 0)
	bare, summarised := stat.Correlation(exact, scores(16, 0), nil), stat.Correlation(exact, scores(16, 16), nil)
	if full := stat.Correlation(exact, scores(16, 600), nil); !(summarised > bare+0.01 && full > 0.9999) {
		t.Errorf("correlations with the exact scores: %v at rank 0, %v at 16, %v at full rank", bare, summarised, full)
	}
}

func TestNoOpinionOutsideTheMostRated(t *testing.T) {
	var b dataset.Builder
	for _, pair := range []string{"1a", "1c", "2a", "2c", "2b", "3d"} {
		b.AddEvent(pair[:1], pair[1:], 1, dataset.NoTime)
	}
	data, _ := b.Build(nil)
	m := fit(t, data, ease.Options{Items: 2, L2: 1, Weights: -1})
	for user, want := range [][]bool{{true, false, true, false}, {true, false, true, false}, {false, false, false, false}} {
		scores := modeltest.Scores(m, data, model.StoredQuery(data, int32(user)))
		if !slices.EqualFunc(scores, want, func(s float32, known bool) bool { return math.IsNaN(float64(s)) != known }) {
			t.Errorf("user %d: got %v, want opinions %v", user, scores, want)
		}
	}
}

func TestPlanKeepsToTheMemory(t *testing.T) {
	budget := model.Budget{Data: sample(), Memory: 1 << 20}
	sized := ease.Options{L2: 1, Weights: 8}
	if err := sized.Plan(budget); err != nil || sized.Items != 181 {
		t.Errorf("sized to %d items, with error %v", sized.Items, err)
	}
	if err := (&ease.Options{Items: -1, L2: 1, Weights: 8}).Plan(budget); err == nil || !strings.Contains(err.Error(), "memory") {
		t.Errorf("all items gave %v", err)
	}
}

func BenchmarkPublishedFit(b *testing.B) {
	data := dataset.Synthetic{Users: 6000, Items: 3700, Ratings: 900_000}.Build()
	for b.Loop() {
		fit(b, data, ease.Options{Items: -1, Weights: -1, L2: 500})
	}
}
