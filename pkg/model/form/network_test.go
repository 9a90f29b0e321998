package form

import (
	"slices"
	"testing"

	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/model"
)

func TestNetworkScoresAsWorkedByHand(t *testing.T) {
	table := func(cols int, data ...float32) linalg.Dense {
		return linalg.Dense{Rows: len(data) / cols, Cols: cols, Data: data}
	}
	users, items := table(2, 1, 2), table(2, 3, -1, -2, 1)
	n := &Network{
		Baseline: &Factors{Users: linalg.Dense{Rows: 1}, Items: linalg.Dense{Rows: 2}, ItemBias: []float32{10, 20}},
		Spread:   0.5,
		Perceptrons: []Perceptron{
			// The products are (3, −2) and (−2, 2); the hidden layer gives (2, 1) and (1, 0); so 6 and 3.
			{users, items, []Layer{{table(2, 1, 0, 1, -1), []float32{1, -1}}, {table(1, 2, 1), []float32{1}}}},
			// The concatenations sum to 5 and 2; the hidden layers give 2 and 0, then 7 and 1; so −7 and −1.
			{users, items, []Layer{
				{table(1, 1, 1, 1, 1), []float32{-3}}, {table(1, 3), []float32{1}}, {table(1, -1), []float32{0}},
			}},
		},
	}
	want := map[string][]float32{"mean": {9.75, 20.5}, "m1": {13, 21.5}, "m2": {6.5, 19.5}}
	check := func(name string, m model.Model) {
		got := make([]float32, 2)
		if m.For(model.Query{}, new(model.Scratch)).Score(nil, got); !slices.Equal(got, want[name]) {
			t.Errorf("%s gives %v, want %v", name, got, want[name])
		}
		delete(want, name)
	}
	check("mean", n)
	for name, part := range n.Parts() {
		check(name, part)
	}
	if len(want) > 0 {
		t.Errorf("parts are missing: %v", want)
	}
}
