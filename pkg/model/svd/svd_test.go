package svd_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/baseline"
	"github.com/usher-rec/usher/pkg/model/modeltest"
	"github.com/usher-rec/usher/pkg/model/svd"
)

func TestContracts(t *testing.T) {
	t.Run("svd", func(t *testing.T) { modeltest.Run(t, "svd", nil) })
	t.Run("plain svd", func(t *testing.T) {
		modeltest.Run(t, "svd", map[string]string{"svd.fill": "item-median", "svd.shrink": "0"})
	})
	t.Run("puresvd", func(t *testing.T) { modeltest.Run(t, "puresvd", nil) })
}

func smallData() *dataset.Dataset {
	return dataset.Synthetic{Users: 60, Items: 40, Ratings: 900, Seed: 1}.Build()
}

// newJob returns a first fit with nothing to judge by.
func newJob(t testing.TB, data *dataset.Dataset) model.Job {
	job := model.Job{
		Data: data, Tuning: data.Filter(func(dataset.Entry) bool { return false }),
		Loss: func(model.Model) float64 { return 0 }, Progress: func(int, int) {},
	}
	biases, _ := fit(t, &baseline.Options{}, job)
	job.Members = map[string]model.Model{model.Baseline: biases}
	return job
}

func fit(t testing.TB, trainer model.Trainer, job model.Job) (model.Model, model.Choices) {
	t.Helper()
	m, choices, err := trainer.Fit(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return m, choices
}

func predictions(m model.Model, data *dataset.Dataset) *mat.Dense {
	all := mat.NewDense(data.Users.Len(), data.FittedItems(), nil)
	for user := range data.Users.Len() {
		for item, score := range modeltest.Scores(m, data, model.StoredQuery(data, int32(user))) {
			all.Set(user, item, float64(score))
		}
	}
	return all
}

// truncate is gonum's dense SVD, cut to a rank, with threshold taken off each value.
func truncate(t *testing.T, a *mat.Dense, rank int, threshold float64) *mat.Dense {
	var dense mat.SVD
	if !dense.Factorize(a, mat.SVDThin) {
		t.Fatal("gonum failed")
	}
	var u, v, product mat.Dense
	dense.UTo(&u)
	dense.VTo(&v)
	values := dense.Values(nil)
	clear(values[rank:])
	for j := range values {
		values[j] = max(values[j]-threshold, 0)
	}
	product.Product(&u, mat.NewDiagDense(len(values), values), v.T())
	return &product
}

func restore(a *mat.Dense, known *dataset.Matrix) *mat.Dense {
	for e := range known.Entries {
		a.Set(int(e.User), int(e.Item), float64(e.Value))
	}
	return a
}

func TestEachRoundMatchesTheDenseAlgorithm(t *testing.T) {
	data := smallData()
	byUser, byItem := data.Ratings, data.Ratings.Transpose()
	values := func(m *dataset.Matrix, r int) (sorted []float64) {
		for _, v := range m.Row(r).Value {
			sorted = append(sorted, float64(v))
		}
		slices.Sort(sorted)
		return sorted
	}
	median := func(v []float64) float64 { return (v[(len(v)-1)/2] + v[len(v)/2]) / 2 }
	for fill, guess := range map[svd.Fill]func(user, item int) float64{
		svd.Zero:       func(int, int) float64 { return 0 },
		svd.UserMean:   func(user, _ int) float64 { return stat.Mean(values(byUser, user), nil) },
		svd.ItemMean:   func(_, item int) float64 { return stat.Mean(values(byItem, item), nil) },
		svd.UserMedian: func(user, _ int) float64 { return median(values(byUser, user)) },
		svd.ItemMedian: func(_, item int) float64 { return median(values(byItem, item)) },
	} {
		const rank, rounds = 3, 4
		want := mat.NewDense(byUser.Rows(), byUser.Cols, nil)
		want.Apply(func(user, item int, _ float64) float64 { return guess(user, item) }, want)
		job, seen := newJob(t, data), 0
		job.Observe = func(round int, m model.Model, _ float64) {
			want = truncate(t, restore(want, byUser), rank, 0)
			if seen++; round != seen || !mat.EqualApprox(predictions(m, data), want, 1e-3) {
				t.Errorf("%s: round %d differs", fill, round)
			}
		}
		m, _ := fit(t, &svd.Options{Fill: fill, Rank: rank, Rounds: rounds, Passes: 20}, job)
		if seen != rounds || !mat.EqualApprox(predictions(m, data), want, 1e-3) {
			t.Errorf("%s: after %d rounds, the model is not the last round's", fill, seen)
		}
	}
}

// Whatever path momentum takes, the rounds must settle where a dense round of Soft-Impute changes nothing.
func TestShrinkingReachesTheFixedPoint(t *testing.T) {
	const rank, shrink = 20, 0.8
	data := smallData()
	job := newJob(t, data)
	biases := predictions(job.Members[model.Baseline], data)
	var settled, errors mat.Dense
	job.Observe = func(_ int, m model.Model, _ float64) { settled.Sub(predictions(m, data), biases) }
	fit(t, &svd.Options{Fill: svd.Baseline, Rank: rank, Rounds: 150, Shrink: shrink, Passes: 1}, job)

	errors.Sub(restore(mat.DenseCopyOf(biases), data.Ratings), biases)
	edge := mat.Norm(&errors, 2) * (1/math.Sqrt(float64(data.Users.Len())) + 1/math.Sqrt(float64(data.FittedItems())))
	filled := mat.DenseCopyOf(&settled)
	for e := range data.Ratings.Entries {
		filled.Set(int(e.User), int(e.Item), errors.At(int(e.User), int(e.Item)))
	}
	if mat.Max(&settled) < 0.1 || !mat.EqualApprox(truncate(t, filled, rank, shrink*edge), &settled, 1e-3) {
		t.Error("the estimate is not a fixed point")
	}
}

func TestChoicesFollowTheLossAndAreReplayed(t *testing.T) {
	data := dataset.Synthetic{Users: 200, Items: 100, Ratings: 10_000, Seed: 1}.Build()
	job, options := newJob(t, data), &svd.Options{Fill: svd.ItemMean, Passes: 1}
	options.Rank, options.Rounds = 4, 7
	target, _ := fit(t, options, job)
	job.Loss = func(m model.Model) float64 {
		var miss mat.Dense
		miss.Sub(predictions(m, data), predictions(target, data))
		return 1 + mat.Norm(&miss, 2)
	}
	options.Rank, options.Rounds = 0, 0
	if _, job.Fixed = fit(t, options, job); job.Fixed["rank"] != 4 || job.Fixed["rounds"] != 7 {
		t.Fatalf("chose %v, want rank 4 and 7 rounds", job.Fixed)
	}
	job.Tuning, job.Loss = nil, nil
	if finished, _ := fit(t, options, job); !mat.Equal(predictions(finished, data), predictions(target, data)) {
		t.Error("the finishing fit did not follow the choices")
	}
}

func TestFullRankGivesTheKnownRatingsBack(t *testing.T) {
	data := smallData()
	m, choices := fit(t, &svd.Options{Fill: svd.Zero, Rank: 250, Rounds: 2, Passes: 1}, newJob(t, data))
	want := restore(mat.NewDense(data.Users.Len(), data.FittedItems(), nil), data.Ratings)
	if int(choices["rank"]) != data.FittedItems() || !mat.EqualApprox(predictions(m, data), want, 1e-3) {
		t.Errorf("rank %v does not reproduce the matrix", choices["rank"])
	}
}

func TestPureMatchesTheDenseSVD(t *testing.T) {
	data := smallData()
	m, _ := fit(t, &svd.PureOptions{Rank: 3, Passes: 20}, newJob(t, data))
	picked := data.Ratings.WithValues(slices.Repeat([]float32{1}, data.Ratings.Len()))
	want := truncate(t, restore(mat.NewDense(picked.Rows(), picked.Cols, nil), picked), 3, 0)
	if !mat.EqualApprox(predictions(m, data), want, 1e-3) {
		t.Error("the scores differ")
	}
}

func TestAStrangerScoresAsTheStoredUserDoes(t *testing.T) {
	data := smallData()
	for _, spec := range []model.Spec{svd.Spec(), svd.PureSpec()} {
		m, _ := fit(t, spec.New(), newJob(t, data))
		stored := model.StoredQuery(data, 5)
		stranger := model.Query{User: -1, Changed: true, Ratings: stored.Ratings}
		if !slices.Equal(modeltest.Scores(m, data, stored), modeltest.Scores(m, data, stranger)) {
			t.Errorf("%s: the scores differ", spec.Name)
		}
	}
}

func TestPlanNamesABadOption(t *testing.T) {
	budget := model.Budget{Data: smallData()}
	for option, trainer := range map[string]model.Trainer{
		"item-median": &svd.Options{Fill: "mean", Passes: 1},
		"rank":        &svd.Options{Fill: svd.Zero, Passes: 1, Rank: -1},
		"rounds":      &svd.Options{Fill: svd.Zero, Passes: 1, Rounds: -1},
		"shrink":      &svd.Options{Fill: svd.Zero, Passes: 1, Shrink: math.NaN()},
		"passes":      &svd.PureOptions{},
		"grading":     &svd.PureOptions{Passes: 1, Grading: -1},
	} {
		if err := trainer.Plan(budget); err == nil || !strings.Contains(err.Error(), option) {
			t.Errorf("got %v, want a word on %s", err, option)
		}
	}
}

func TestMovieLens(t *testing.T) {
	data := modeltest.Real(t, "ml-100k/u.data")
	manifest := modeltest.Fit(t, data, "svd", nil).Manifest
	iterated, _ := manifest.Model("svd")
	biases, _ := manifest.Model(model.Baseline)
	if got, limit := iterated.Figures.RMSE.Value, 0.98*biases.Figures.RMSE.Value; got > limit {
		t.Errorf("svd's held-out RMSE is %.4f, want at most %.4f", got, limit)
	}
	manifest = modeltest.Fit(t, data, "puresvd", nil).Manifest
	pure, _ := manifest.Model("puresvd")
	popular, _ := manifest.Model(model.Popular)
	if got, limit := pure.Figures.NDCG.Value, 1.8*popular.Figures.NDCG.Value; got < limit {
		t.Errorf("puresvd's held-out NDCG is %.4f, want at least %.4f", got, limit)
	}
}

// BenchmarkFit has the shape of MovieLens-1M.
func BenchmarkFit(b *testing.B) {
	job := newJob(b, dataset.Synthetic{Users: 6040, Items: 3700, Ratings: 900_000, Seed: 1}.Build())
	for b.Loop() {
		fit(b, &svd.Options{Fill: svd.ItemMean, Rank: 16, Rounds: 20, Passes: 1}, job)
	}
}
