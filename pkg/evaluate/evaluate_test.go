package evaluate

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/measure"
	"github.com/usher-rec/usher/pkg/train"
)

func setupOf(models ...string) Setup {
	options := train.DefaultOptions()
	options.Models = models
	return Setup{Train: options, Top: DefaultTop}
}

func mustRun(t *testing.T, splits Splits, setup Setup) *Result {
	t.Helper()
	result, err := Run(t.Context(), splits, setup)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func near(t *testing.T, what string, want, got float64) {
	t.Helper()
	if !(math.Abs(want-got) <= 1e-9) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func figuresOf(r *Result, name string) Figures {
	return r.Models[slices.IndexFunc(r.Models, func(m Scored) bool { return m.Name == name })].Figures
}

// noise has ratings, items and times that are all drawn independently and evenly.
func noise() *dataset.Dataset {
	random := rand.New(rand.NewPCG(1, 2))
	var b dataset.Builder
	for user := range 300 {
		for _, item := range random.Perm(100)[:15] {
			b.AddRating(strconv.Itoa(user), strconv.Itoa(item), float32(1+random.IntN(5)), random.Int64N(1e9))
		}
	}
	data, _ := b.Build(nil)
	return data
}

// skill names the models whose predictions correlate with the truth, or whose lists beat popular's, by
// more than chance allows.
func skill(r *Result) (skilled []string) {
	const deviations = 4.5
	for _, m := range r.Models {
		pearson, gain := m.Figures[Pearson], m.Figures[NDCGGain]
		if pearson.Value > deviations*pearson.StdErr || gain.Value > deviations*gain.StdErr {
			skilled = append(skilled, m.Name)
		}
	}
	return skilled
}

func TestNoModelFindsSkillInNoise(t *testing.T) {
	data := noise()
	for _, method := range []Method{Random, KFold, ByTime, LeaveLast} {
		s := splitter(method)
		s.Folds = 2
		result := mustRun(t, mustSplit(t, s, data), setupOf())
		if skilled := skill(result); len(skilled) > 0 || len(result.Models) < 10 {
			t.Errorf("%s: of %d models, %v show skill", method, len(result.Models), skilled)
		}
	}

	leaky := Splits{All: slices.Values([]Split{{data, first(t, splitter(Random), data).Test}})}
	if len(skill(mustRun(t, leaky, setupOf("baseline")))) == 0 {
		t.Error("the check misses a leak that was made on purpose")
	}
}

// withTestRatingsFlipped changes every rating that a split holds out, and no other.
func withTestRatingsFlipped(t *testing.T, s Splitter, data *dataset.Dataset) *dataset.Dataset {
	t.Helper()
	test, out, matrix := first(t, s, data).Test, *data, *data.Ratings
	out.Ratings, matrix.Value = &matrix, nil
	for e := range data.Ratings.Entries {
		if _, held := test.Ratings.Row(int(e.User)).Find(e.Item); held {
			e.Value = 20 - e.Value
		}
		matrix.Value = append(matrix.Value, e.Value)
	}
	out.Scale.Max, out.Relevant = 19, dataset.Median(matrix.Value)
	return &out
}

func TestTestRatingsChangeNoPrediction(t *testing.T) {
	data := small()
	for _, method := range []Method{Random, ByTime, LeaveLast} {
		predictions := func(data *dataset.Dataset) map[string][]float32 {
			p, err := run(t.Context(), mustSplit(t, splitter(method), data), setupOf())
			if err != nil {
				t.Fatal(err)
			}
			all := map[string][]float32{}
			for _, a := range p.models {
				all[a.names[0]] = a.predicted
			}
			if len(all["blend"]) == 0 || len(all["deepcf"]) == 0 {
				t.Fatal("a model that stops or calibrates on held-out rows predicted nothing")
			}
			return all
		}
		equal(t, string(method), predictions(data), predictions(withTestRatingsFlipped(t, splitter(method), data)))
	}
}

func TestFiguresAreThoseOfTheSnapshotThatTrainWouldServe(t *testing.T) {
	split, setup := first(t, splitter(Random), small()), setupOf("svd", "ease")
	plan, err := train.NewPlan(split.Train, setup.Train)
	if err != nil {
		t.Fatal(err)
	}
	snap, err := plan.Train(t.Context(), train.Hooks{})
	if err != nil {
		t.Fatal(err)
	}
	if info, _ := snap.Manifest.Model("svd"); info.Figures.RMSE.Count == 0 {
		t.Error("the split left training no rows of its own to hold out")
	}
	e, err := engine.New(snap)
	if err != nil {
		t.Fatal(err)
	}
	ratings, _ := measure.Predict(t.Context(), e, "", split.Test)
	lists, _ := measure.Recommend(t.Context(), e, "", measure.Judges(split.Train, split.Test, false, 0), DefaultTop)

	stored, err := RunSnapshot(t.Context(), snap, small(), setup)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range []*Result{mustRun(t, Given(split.Train, split.Test), setup), stored} {
		equal(t, "defaults", snap.Manifest.Defaults.Predict+snap.Manifest.Defaults.Recommend, r.Predict.Name+r.Recommend.Name)
		near(t, "RMSE", ratings.RMSE().Value, r.Predict.Figures[RMSE].Value)
		near(t, "NDCG", measure.Mean(lists.NDCG()).Value, r.Recommend.Figures[NDCG].Value)
		near(t, "coverage", float64(len(lists.Exposure()))/80, r.Recommend.Figures[Coverage].Value)
		gain := figuresOf(r, "baseline")[RMSE].Value - figuresOf(r, "svd")[RMSE].Value
		near(t, "gain", gain, figuresOf(r, "svd")[RMSEGain].Value)
		near(t, "comparison", -gain, r.Gain(RMSE, "baseline", "svd").Value)
	}
}

func TestFoldsPool(t *testing.T) {
	data, setup := small(), setupOf("baseline")
	splits := mustSplit(t, splitter(KFold), data)
	var squares float64
	for split := range splits.All {
		mse := mustRun(t, Given(split.Train, split.Test), setup).Predict.Figures[MSE]
		squares += mse.Value * float64(mse.Count)
	}
	r := mustRun(t, splits, setup)
	near(t, "MSE", squares/float64(data.Len()), r.Predict.Figures[MSE].Value)
	if users := r.Recommend.Figures[NDCG].Count; users > data.Users.Len() || users < 100 {
		t.Errorf("%d samples of NDCG from %d users", users, data.Users.Len())
	}
}

func TestBandsAndVisitors(t *testing.T) {
	trained := build(nil, "a p 5", "b p 5", "b q 5", "b r 5", "b s 5", "b t 5", "c q 5", "c u 5")
	r := mustRun(t, Given(trained, build(nil, "a q 5", "a r 4", "b u 2", "new p 5")), setupOf("baseline"))
	got := map[string]float64{}
	for _, band := range r.Bands {
		rmse := band.Models[0].Figures[RMSE].Value
		got[band.Name] = rmse * rmse
	}
	for band, want := range map[string]float64{"0": 0, "1-4": 0.5, "5-19": 9} { // every prediction is 5
		near(t, "MSE of band "+band, want, got[band])
	}
	equal(t, "bands", 3, len(got))
	equal(t, "ratings by visitors", 1, r.VisitorRatings)
	equal(t, "users behind NDCG", 1, r.Recommend.Figures[NDCG].Count)
}

func TestEventsAlone(t *testing.T) {
	data := small()
	data.Ratings, data.Events = data.Events, data.Ratings
	r := mustRun(t, mustSplit(t, splitter(LeaveLast), data), setupOf("ease"))
	if len(r.Predict.Figures) > 0 || r.Recommend.Figures[HitRate].Count < 100 {
		t.Errorf("got %+v and %+v", r.Predict, r.Recommend)
	}
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, mustSplit(t, splitter(Random), small()), setupOf()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
