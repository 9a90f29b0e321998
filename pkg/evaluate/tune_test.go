package evaluate

import (
	"slices"
	"strings"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
)

func mustGrid(t *testing.T, specs ...string) Grid {
	t.Helper()
	grid, err := ParseGrid(specs)
	if err != nil {
		t.Fatal(err)
	}
	return grid
}

func names(points []Point) (all []string) {
	for _, point := range points {
		all = append(all, point.String())
	}
	return all
}

func TestGrid(t *testing.T) {
	grid := mustGrid(t, "a=1, 2,2", "b=8,4|4,2")
	points, err := grid.Points()
	if err != nil {
		t.Fatal(err)
	}
	all := []string{"a=1 b=8,4", "a=1 b=4,2", "a=2 b=8,4", "a=2 b=4,2"}
	equal(t, "points", all, names(points))
	equal(t, "a sample larger than the grid", slices.Sorted(slices.Values(all)), slices.Sorted(slices.Values(names(grid.Sample(9, 1)))))

	spans, below := mustGrid(t, "rate=0.001..10", "rank=2..9"), 0
	for _, point := range spans.Sample(400, 1) {
		rate, rank := number(point.Get("rate")), point.Get("rank")
		if !(rate >= 0.001 && rate <= 10) || len(rank) != 1 || rank < "2" {
			t.Fatalf("drew %s", point)
		}
		if rate < 0.1 {
			below++
		}
	}
	if below < 160 || below > 240 {
		t.Errorf("%d of 400 draws lie below the geometric middle", below)
	}
	for _, bad := range []string{"a", "a=,", "a=3..1", "a=1..x", "a=1..inf"} {
		if _, err := ParseGrid([]string{bad}); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func mustTune(t *testing.T, data *dataset.Dataset, method Method, setup Setup, specs ...string) *Tuned {
	t.Helper()
	search, err := NewSearch("", "", mustGrid(t, specs...), 0, setup.Train)
	if err != nil {
		t.Fatal(err)
	}
	tuned, err := search.Run(t.Context(), data, splitter(method), setup)
	if err != nil {
		t.Fatal(err)
	}
	return tuned
}

func TestSearchFindsTheBetterOptions(t *testing.T) {
	setup := setupOf()
	setup.Train.Set = map[string]string{"svd.fill": "zero", "svd.rounds": "2"}
	for _, method := range []Method{Random, KFold, ByTime} {
		tuned := mustTune(t, small(), method, setup, "svd.fill=zero,baseline")
		equal(t, "options", map[string]string{"svd.fill": "baseline", "svd.rounds": "2"}, tuned.Options(setup.Train).Set)
		near(t, "gain on the test rows", tuned.Before.Figures[RMSE].Value-tuned.After.Figures[RMSE].Value, tuned.After.Gain.Value)
	}
	equal(t, "the start, when nothing beats it", 0, mustTune(t, small(), Random, setupOf(), "svd.fill=zero", "svd.rounds=1").Best)
}

func TestSearchIsBlindToTheTestRows(t *testing.T) {
	validation := func(data *dataset.Dataset) (errors []float64) {
		for _, trial := range mustTune(t, data, Random, setupOf(), "svd.rank=1,4").Trials {
			errors = append(errors, trial.Figures[RMSE].Value)
		}
		return errors
	}
	equal(t, "RMSE of the trials", validation(noise()), validation(withTestRatingsFlipped(t, splitter(Random), noise())))
}

func TestSearchRefuses(t *testing.T) {
	for _, c := range []struct {
		target string
		metric Metric
		grid   []string
		want   string
	}{
		{"", "", []string{"svd.rnak=1"}, "choose from fill, rank"},
		{"", "", []string{"svd.rank=1,x"}, "svd.rank=x"},
		{"", "", []string{"svd.rank=1,-4"}, "rank"},
		{"", "", []string{"svd.rank=1..9"}, "only a random search"},
		{"", RMSE, []string{"puresvd.rank=1"}, "predicts no ratings"},
		{"", "auc", []string{"svd.rank=1"}, "choose from"},
		{"nope", "", []string{"svd.rank=1"}, `"nope" is neither`},
		{"", "", []string{"svd.rank=1", "puresvd.rank=1"}, "does not build on svd"},
	} {
		setup := setupOf()
		setup.Announce = func(string) { t.Errorf("%v: a trial started", c.grid) }
		search, err := NewSearch(c.target, c.metric, mustGrid(t, c.grid...), 0, setup.Train)
		if err == nil {
			_, err = search.Run(t.Context(), small(), splitter(Random), setup)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v, want %q", c.grid, err, c.want)
		}
	}
}
