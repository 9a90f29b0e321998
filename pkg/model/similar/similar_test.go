package similar_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
	"github.com/usher-rec/usher/pkg/model/modeltest"
)

func TestContracts(t *testing.T) { modeltest.Run(t, model.Similar, nil) }

func basket(items ...int32) model.Query {
	return model.Query{User: -1, Changed: true, Events: dataset.Row{Index: items, Value: slices.Repeat([]float32{1}, len(items))}}
}

func TestCosineWorkedByHand(t *testing.T) {
	var b dataset.Builder
	for _, pair := range []string{"1a", "1b", "2a", "2b", "2c", "3a", "4d"} {
		b.AddEvent(pair[:1], pair[1:], 1, dataset.NoTime)
	}
	data, _ := b.Build(nil)
	nan, ab, ac, bc := math.NaN(), 2/math.Sqrt(3*2), 1/math.Sqrt(3*1), 1/math.Sqrt(2*1)
	for _, c := range []struct {
		shrink, neighbours string
		seeds              []int32
		want               []float64
	}{
		{"0", "9", []int32{0}, []float64{nan, ab, ac, nan}},
		{"0", "9", []int32{0, 1}, []float64{ab, ab, ac + bc, nan}},
		{"0", "9", []int32{3}, []float64{nan, nan, nan, nan}},
		{"0", "1", []int32{0}, []float64{nan, ab, nan, nan}},
		{"1", "9", []int32{0}, []float64{nan, 2 / math.Sqrt(4*3), 1 / math.Sqrt(4*2), nan}},
	} {
		m := modeltest.Fit(t, data, model.Similar, map[string]string{
			"similar.shrink": c.shrink, "similar.neighbours": c.neighbours, "similar.discount": "0.5", "similar.damping": "0",
		}).Models[model.Similar]
		got := modeltest.Scores(m, data, basket(c.seeds...))
		if !slices.EqualFunc(got, c.want, func(a float32, b float64) bool {
			return math.Abs(float64(a)-b) < 1e-6 || math.IsNaN(float64(a)) && math.IsNaN(b)
		}) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestALongHistoryIsSampledAndKeepsItsWeight(t *testing.T) {
	const items = 200
	var b dataset.Builder
	for item := range items {
		b.AddEvent("collector", fmt.Sprint(item), 1, dataset.NoTime)
	}
	data, _ := b.Build(nil)
	set := map[string]string{"similar.sample": "20", "similar.shrink": "0"}
	neighbours := modeltest.Fit(t, data, model.Similar, set).Models[model.Similar].(*form.Similarity).Neighbours
	total := 0.0
	for _, value := range neighbours.Value {
		total += float64(value)
	}
	// Unsampled, each of the ordered pairs would have a cosine of 1.
	if neighbours.Len() != 20*(items-1) || math.Abs(total-items*(items-1)) > 1 {
		t.Errorf("%d entries add up to %v", neighbours.Len(), total)
	}
}

// With few neighbours the engine skips the scan, which must not change the list.
func TestNarrowedListsAreTheBestOfAllScores(t *testing.T) {
	data := dataset.Synthetic{Users: 400, Items: 600, Ratings: 8000, Seed: 1}.Build()
	snap := modeltest.Fit(t, data, model.Similar, map[string]string{"similar.neighbours": "6"})
	e, err := engine.New(snap)
	if err != nil {
		t.Fatal(err)
	}
	for seed := range int32(200) {
		seeds := []int32{seed, seed + 1}[:1+seed%2]
		q := model.Query{User: -1, Changed: true, Events: dataset.Row{Index: seeds, Value: []float32{1, 1}[:len(seeds)]}}
		if _, few := snap.Models[model.Similar].For(q, new(model.Scratch)).(model.Narrower).Narrow(); !few {
			t.Fatal("the scores are not narrowed")
		}
		request := engine.SimilarRequest{Count: 20}
		var got, want []float32
		for item, score := range modeltest.Scores(snap.Models[model.Similar], data, q) {
			switch {
			case slices.Contains(seeds, int32(item)):
				request.ItemIDs = append(request.ItemIDs, data.Items.At(int32(item)))
			case item%3 == 0:
				request.Filter.Exclude = append(request.Filter.Exclude, data.Items.At(int32(item)))
			case score > 0:
				want = append(want, score)
			}
		}
		list, err := e.Similar(t.Context(), request)
		for _, item := range slices.Backward(list.Items) {
			if item.Source == engine.Personalised {
				got = append(got, item.Score)
			}
		}
		if slices.Sort(want); err != nil || !slices.Equal(got, want) {
			t.Fatalf("seeds %v: got %v, %v; want %v", seeds, got, err, want)
		}
	}
}
