package measure_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/measure"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// build reads rows of "user item rating", or "user item" for an event.
func build(rows ...string) *dataset.Dataset {
	var b dataset.Builder
	for _, row := range rows {
		var user, item string
		var rating float32
		if n, _ := fmt.Sscan(row, &user, &item, &rating); n == 3 {
			b.AddRating(user, item, rating, dataset.NoTime)
		} else {
			b.AddEvent(user, item, 1, dataset.NoTime)
		}
	}
	data, _ := b.Build(nil)
	return data
}

// The expected values were computed by testdata/oracle.py.
func TestFiguresAgreeWithScikitLearnSciPyAndTheScorer(t *testing.T) {
	var oracle struct {
		Exact, Bootstrapped map[string]float64
		Train, Test         []string
		Predicted           [2][]float32
		Lists               [2]map[string][]string
	}
	text, err := os.ReadFile("testdata/oracle.json")
	if err == nil {
		err = json.Unmarshal(text, &oracle)
	}
	if err != nil {
		t.Fatal(err)
	}
	train, test := build(oracle.Train...), build(oracle.Test...)
	var ratings [2]measure.Ratings
	var lists [2]measure.Lists
	for i := range 2 {
		ratings[i] = measure.Ratings{Actual: test.Ratings.Value, Predicted: oracle.Predicted[i]}
		lists[i] = measure.Lists{N: 10, Judges: measure.Judges(train, test, false, 0)}
		for _, judge := range lists[i].Judges {
			lists[i].Items = append(lists[i].Items, oracle.Lists[i][judge.UserID])
		}
	}
	r, l, likes := ratings[0], lists[0], ratings[0].Confusion(train.Relevant)
	mean := func(samples []float64) float64 { return measure.Mean(samples).Value }
	rmseGain, ndcgGain := r.RMSEGain(ratings[1]), measure.MeanGain(l.NDCG(), lists[1].NDCG())
	got := map[string]float64{
		"score.py rmse": r.RMSE().Value, "score.py ndcg": mean(l.NDCG()),
		"rmse": r.RMSE().Value, "rmse gain": rmseGain.Value, "rmse p": measure.PValue(rmseGain),
		"mse": mean(r.SquaredErrors()), "mae": r.MAE().Value, "mae margin": measure.Margin(r.MAE()),
		"pearson": r.Pearson().Value, "cosine": r.Cosine().Value,
		"precision": likes.Precision().Value, "recall": likes.Recall().Value,
		"f": likes.F().Value, "f calling all": likes.CallingAll().F().Value,
		"ndcg": mean(l.NDCG()), "ndcg gain margin": measure.Margin(ndcgGain), "ndcg p": measure.PValue(ndcgGain),
		"list precision": mean(l.Precision()), "list recall": mean(l.Recall()), "map": mean(l.AveragePrecision()),
		"hit rate": mean(l.Hit()), "items listed": float64(len(l.Exposure())), "novelty": mean(l.Novelty(train)),
	}
	if diff := cmp.Diff(oracle.Exact, got, cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		t.Error(diff)
	}
	got = map[string]float64{
		"rmse": r.RMSE().StdErr, "pearson": r.Pearson().StdErr, "cosine": r.Cosine().StdErr, "f": likes.F().StdErr,
	}
	if diff := cmp.Diff(oracle.Bootstrapped, got, cmpopts.EquateApprox(0.05, 0)); diff != "" {
		t.Errorf("standard errors against the bootstrap's: %s", diff)
	}
}

func TestUndefinedFiguresAreAbsent(t *testing.T) {
	constant := measure.Ratings{Actual: []float32{1, 2, 4}, Predicted: []float32{0.1, 0.1, 0.1}}
	for name, e := range map[string]snapshot.Estimate{
		"pearson of a constant":   constant.Pearson(),
		"cosine of zeros":         measure.Ratings{Actual: []float32{0, 0}, Predicted: []float32{1, 2}}.Cosine(),
		"precision with no calls": constant.Confusion(3).Precision(),
		"pearson of nothing":      measure.Ratings{}.Pearson(),
		"f of nothing":            measure.Confusion{}.F(),
	} {
		if e != (snapshot.Estimate{}) {
			t.Errorf("%s is %+v", name, e)
		}
	}
	if one := measure.Mean([]float64{3}); !math.IsNaN(measure.Margin(one)) || !math.IsNaN(measure.PValue(one)) {
		t.Error("one sample has an interval or a p-value")
	}
	if p := measure.PValue(constant.RMSEGain(constant)); p != 1 {
		t.Errorf("a model against itself has p = %g", p)
	}
}

func TestJudges(t *testing.T) {
	train := build("ann a 1", "ann b 2", "bob a 3", "bob c", "cy a 2") // a like is 2 or more
	test := build("ann c 2", "ann d 1", "ann e", "bob c 5", "cy b 1", "new a 5")
	want := []measure.Judge{{UserID: "ann", Likes: []string{"c", "e"}}, {UserID: "new", Likes: []string{"a"}}}
	if diff := cmp.Diff(want, measure.Judges(train, test, true, 0)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(want[:1], measure.Judges(train, test, false, 0)); diff != "" {
		t.Error(diff)
	}
}
