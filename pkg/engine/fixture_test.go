package engine_test

import (
	"math"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// fake scores by a function. With slack it is a model.Bounder.
type fake struct {
	score func(q model.Query, item int32) float32
	slack func(item int32) float32
}

func (fake) Encode() (string, model.Arrays) { return "", nil }

func (f fake) For(q model.Query, _ *model.Scratch) model.Scorer {
	if f.slack != nil {
		return boundedScorer{fakeScorer{f, q}}
	}
	return fakeScorer{f, q}
}

type fakeScorer struct {
	fake
	query model.Query
}

func (s fakeScorer) Score(items []int32, out []float32) {
	for j := range out {
		item := int32(j)
		if items != nil {
			item = items[j]
		}
		out[j] = s.score(s.query, item)
	}
}

type boundedScorer struct{ fakeScorer }

func (s boundedScorer) Bound(out []float32) {
	s.Score(nil, out)
	for item := range out {
		if math.IsNaN(float64(out[item])) && item%2 == 0 {
			out[item] = 1000 // a bound need not know that the score is NaN
		}
		out[item] += s.slack(int32(item))
	}
}

func nan() float32 { return float32(math.NaN()) }

type named struct {
	name    string
	kind    model.Kind
	foldsIn bool
	model.Model
}

// engineOf serves the models, the first of which is Recommend's default.
func engineOf(t interface{ Fatal(...any) }, data *dataset.Dataset, models ...named) *engine.Engine {
	snap := &snapshot.Snapshot{Data: data, Models: map[string]model.Model{}}
	snap.Manifest.Defaults = snapshot.Defaults{Recommend: models[0].name, Visitor: model.Popular}
	for _, m := range models {
		snap.Models[m.name] = m.Model
		snap.Manifest.Models = append(snap.Manifest.Models, snapshot.ModelInfo{Name: m.name, Kind: m.kind, FoldsIn: m.foldsIn})
		if m.name == model.Baseline {
			snap.Manifest.Defaults.Predict = m.name
		}
	}
	e, err := engine.New(snap)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// shop is a small snapshot whose answers can be worked out by hand. The mean rating is 3.
func shop(t *testing.T) *engine.Engine {
	var b dataset.Builder
	for _, r := range []struct {
		user, item string
		rating     float32
	}{{"ann", "a", 5}, {"ann", "b", 2}, {"bob", "a", 4}, {"bob", "c", 1}, {"bob", "d", 3}} {
		b.AddRating(r.user, r.item, r.rating, dataset.NoTime)
	}
	b.AddEvent("cy", "a", 1, dataset.NoTime)
	tagged := func(id, tag string) dataset.Item {
		return dataset.Item{ID: id, Title: "Title " + id, Tags: []dataset.Tag{{Name: tag, Role: dataset.Feature}}}
	}
	items := []dataset.Item{tagged("a", "x"), tagged("b", "y"), tagged("c", "y"), tagged("d", "x"), {ID: "e"}}
	data, _ := b.Build(items)
	data = data.WithItems(append(items, tagged("new", "x")))

	averages := []float32{4, 2.5, 2, 3, 3}
	return engineOf(t, data,
		named{"picks", model.Ranking, true, fake{score: func(_ model.Query, item int32) float32 { return float32(item) }}},
		named{model.Popular, model.Ranking, true, fake{score: func(_ model.Query, item int32) float32 { return []float32{3, 0, 0, 1, 0}[item] }}},
		named{model.Baseline, model.Rating, true, fake{score: func(q model.Query, item int32) float32 {
			return averages[item] + 0.25*float32(q.Ratings.Len())
		}}},
		named{"fixed", model.Rating, false, fake{score: func(_ model.Query, item int32) float32 { return []float32{9, -9, nan(), 3.5, 0}[item] }}},
		named{model.Similar, model.Similarity, true, fake{score: func(q model.Query, item int32) float32 {
			if (q.Events.Index[0]+item)%2 == 1 {
				return nan()
			}
			return 1
		}}},
	)
}
