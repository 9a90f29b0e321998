package evaluate

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
)

func mustStudy(t *testing.T, s Study, method Method, specs ...string) *Studied {
	t.Helper()
	setup := setupOf()
	s, err := s.Varying(mustGrid(t, specs...), setup.Train)
	if err != nil {
		t.Fatal(err)
	}
	studied, err := s.Run(t.Context(), small(), splitter(method), setup)
	if err != nil {
		t.Fatal(err)
	}
	return studied
}

func TestEveryStudyFillsItsColumnsAndCharts(t *testing.T) {
	shorter := map[string][]string{
		"deepcf": {"epochs=2", "optimizer=adam,adamvrgo"},
		"svd":    {"rounds=2", "rank=20,validated"},
		"":       {"train_share=40,90"},
	}
	for _, s := range Studies() {
		specs := shorter[s.Model]
		if s.Name == "artificial" {
			specs = append(specs, "sparsity=0,90")
		}
		studied := mustStudy(t, s, Random, specs...)
		if !slices.ContainsFunc(studied.Trials, func(trial Trial) bool { return trial.Gain.Count > 0 }) {
			t.Errorf("%s: no trial is tested against the reference", s.Name)
		}
		for _, trial := range studied.Trials {
			for _, metric := range s.Columns {
				if trial.Figures[metric].Count == 0 {
					t.Errorf("%s, %s: no %s", s.Name, trial.Point, metric)
				}
			}
			for _, chart := range s.Charts {
				if trial.Point.Get(chart.X) == "" && (len(trial.Curve) != 2 || trial.Curve[1][Metric(chart.X)].Count == 0) {
					t.Errorf("%s, %s: no curve by %s", s.Name, trial.Point, chart.X)
				}
			}
		}
	}
}

func TestACurveEndsAtTheTrialsFigures(t *testing.T) {
	for _, s := range []*Studied{
		mustStudy(t, optimizers(), Random, "epochs=3", "optimizer=adam,adamvrgo"),
		mustStudy(t, fills(), Random, "rounds=3", "rank=4", "fill=item-mean,zero"),
	} {
		for _, trial := range s.Trials {
			near(t, trial.Point.String(), trial.Figures[RMSE].Value, trial.Curve[2][RMSE].Value)
		}
		reference, other := s.Trials[0], s.Trials[1]
		near(t, "gain", reference.Figures[RMSE].Value-other.Figures[RMSE].Value, other.Gain.Value)
	}
}

func TestKnownCellsFlatterAHighRank(t *testing.T) {
	trials := mustStudy(t, fills(), KFold, "fill=user-mean").Trials
	full, chosen := trials[0].Figures, trials[1].Figures
	if full[KnownRMSE].Value > 0.01 || chosen[KnownRMSE].Value < 0.3 || chosen[RMSE].Value >= full[RMSE].Value {
		t.Errorf("rank 250: %v\nvalidated: %v", full, chosen)
	}
}

func TestBlankingAndFilling(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	equal(t, "after blanking", 3700, blank(small(), 300, random).Len())
	equal(t, "after blanking too many", 0, blank(small(), 5000, random).Len())
	equal(t, "after filling", 4300, fill(small(), 300, true, random).Len())

	data := build(nil, "a x 1", "a y 2", "b x 4", "b z 5")
	equal(t, "user means", []float32{1, 2, 1.5, 4, 4.5, 5}, fill(data, 9, true, random).Ratings.Value)
	equal(t, "item means", []float32{1, 2, 5, 4, 2, 5}, fill(data, 9, false, random).Ratings.Value)
}

func TestArtificialData(t *testing.T) {
	for sparsity, cells := range map[string]int{"0": 120 * 64, "75": 120 * 64 / 4} {
		point := Point{{"source_rank", "5"}, {"sparsity", sparsity}}
		splits, err := artificialRows(t.Context(), trialInput{small(), point, splitter(Random), setupOf().Train})
		if err != nil {
			t.Fatal(err)
		}
		split := slices.Collect(splits.All)[0]
		equal(t, "cells", cells, split.Train.Len()+split.Test.Len())
		equal(t, "ratings", []float32{1, 2, 3, 4, 5}, slices.Compact(slices.Sorted(slices.Values(split.Train.Ratings.Value))))
		equal(t, "scale", dataset.Scale{Min: 1, Max: 5}, split.Train.Scale)
	}
}
