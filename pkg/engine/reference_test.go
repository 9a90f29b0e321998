package engine_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/model"
)

// world is a random snapshot, kept in plain maps for the brute-force reference.
type world struct {
	*rand.Rand
	itemCount int
	history   map[string]map[string]float32 // NaN for an event
	items     map[string]dataset.Item       // nil without an items file
	data      *dataset.Dataset
	models    []named
}

func (w *world) someItem() string { return fmt.Sprint(w.IntN(w.itemCount + 3)) }
func (w *world) someTag() string  { return fmt.Sprint("t:", w.IntN(5)) }

// some returns up to most draws, and usually none.
func (w *world) some(most int, draw func() string) []string {
	var list []string
	for range w.IntN(3) / 2 * w.IntN(most+1) {
		list = append(list, draw())
	}
	return list
}

func (w *world) newItems() []dataset.Item {
	w.items = map[string]dataset.Item{}
	grouped := w.IntN(2) == 0
	for range 2 * w.itemCount {
		item := dataset.Item{ID: w.someItem(), Unavailable: w.IntN(8) == 0}
		for range w.IntN(4) {
			item.Tags = append(item.Tags, dataset.Tag{Name: w.someTag()})
		}
		if grouped && w.IntN(3) > 0 {
			item.Group = fmt.Sprint(w.IntN(1 + w.itemCount/4))
		}
		w.items[item.ID] = item
	}
	return slices.Collect(maps.Values(w.items))
}

// hashed scores from a few values, so that ties are common, and reacts to every change of history.
func hashed(salt, levels uint64, abstains bool) func(model.Query, int32) float32 {
	return func(q model.Query, item int32) float32 {
		h := dataset.Mix(salt + uint64(item))
		for j, rated := range q.Ratings.Index {
			h = dataset.Mix(h + uint64(rated)<<8 + uint64(q.Ratings.Value[j]))
		}
		for _, seen := range q.Events.Index {
			h = dataset.Mix(h ^ uint64(seen))
		}
		if abstains && h>>32%5 == 0 {
			return nan()
		}
		return float32(h%levels) - 3
	}
}

func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), history: map[string]map[string]float32{}}
	w.itemCount = 1 + w.IntN([]int{6, 40, 300}[w.IntN(3)])
	var b dataset.Builder
	b.AddRating("low", "0", 1, dataset.NoTime)
	b.AddRating("high", "0", 5, dataset.NoTime)
	w.history["low"], w.history["high"] = map[string]float32{"0": 1}, map[string]float32{"0": 5}
	for user := range 8 {
		id := fmt.Sprint("u", user)
		w.history[id] = map[string]float32{}
		for _, item := range w.Perm(w.itemCount)[:w.IntN(1+w.itemCount/2)] {
			rating := float32(1 + w.IntN(5))
			if user == 0 || w.IntN(4) == 0 {
				rating = nan()
				b.AddEvent(id, fmt.Sprint(item), 1, dataset.NoTime)
			} else {
				b.AddRating(id, fmt.Sprint(item), rating, dataset.NoTime)
			}
			w.history[id][fmt.Sprint(item)] = rating
		}
	}
	var items []dataset.Item
	if w.IntN(4) > 0 {
		items = w.newItems()
	}
	w.data, _ = b.Build(items)
	if w.IntN(3) == 0 {
		w.data = w.data.WithItems(w.newItems())
	}
	levels := []uint64{4, 1000}[w.IntN(2)]
	slack := func(item int32) float32 { return float32(dataset.Mix(uint64(item)) % (levels / 2)) }
	w.models = []named{
		{"bounded", model.Ranking, true, fake{hashed(1, levels, true), slack}},
		{"plain", model.Ranking, true, fake{score: hashed(2, levels, true)}},
		{"rates", model.Rating, false, fake{hashed(3, levels, true), slack}},
		{model.Baseline, model.Rating, true, fake{score: hashed(4, levels, false)}},
		{model.Popular, model.Ranking, true, fake{score: func(_ model.Query, item int32) float32 { return float32(item * 7 % 4) }}},
	}
	return w
}

func (w *world) newRequest() (engine.ListRequest, named) {
	m := w.models[w.IntN(4)]
	r := engine.ListRequest{Subject: engine.Subject{UserID: fmt.Sprint("u", w.IntN(10)), Model: m.name}, Count: 1 + w.IntN(w.itemCount+5)}
	if w.IntN(2) == 0 {
		r.Count = 1 + w.IntN(5)
	}
	for _, id := range w.some(6, w.someItem) {
		r.Recent = append(r.Recent, engine.Recent{ItemID: id, Rating: float32(1 + w.IntN(5)), Rated: w.IntN(3) > 0})
	}
	r.Filter = engine.Filter{
		Exclude: w.some(10, w.someItem), AllTags: w.some(2, w.someTag), AnyTags: w.some(3, w.someTag), NoneTags: w.some(2, w.someTag),
		IncludeSeen: w.IntN(4) == 0, Restricted: w.IntN(3) == 0,
	}
	for range w.IntN(2 + w.itemCount/3) {
		r.Filter.Only = append(r.Filter.Only, w.someItem())
	}
	return r, m
}

func isEvent(rating float32) bool { return math.IsNaN(float64(rating)) }

// support says whether anyone took the item, and whether anyone rated it.
func (w *world) support(id string) (used, rated bool) {
	for _, history := range w.history {
		rating, took := history[id]
		used, rated = used || took, rated || took && !isEvent(rating)
	}
	return used, rated
}

func (w *world) query(r engine.ListRequest, foldsIn bool) model.Query {
	history := map[string]float32{}
	maps.Copy(history, w.history[r.UserID])
	for _, recent := range r.Recent {
		_, present := history[recent.ItemID]
		if used, _ := w.support(recent.ItemID); !used || !foldsIn {
			continue
		}
		if recent.Rated {
			history[recent.ItemID] = recent.Rating
		} else if !present {
			history[recent.ItemID] = nan()
		}
	}
	var q model.Query
	for _, id := range slices.Sorted(maps.Keys(history)) {
		row := &q.Ratings
		if isEvent(history[id]) {
			row = &q.Events
		}
		row.Index, row.Value = append(row.Index, w.data.Items.Index(id)), append(row.Value, history[id])
	}
	return q
}

func (w *world) passes(id string, r engine.ListRequest) bool {
	f := r.Filter
	item, inFile := w.items[id]
	tagged := func(name string) bool { return slices.Contains(item.Tags, dataset.Tag{Name: name}) }
	var seen []string
	for _, recent := range r.Recent {
		seen = append(seen, recent.ItemID)
	}
	if !f.IncludeSeen {
		seen = slices.AppendSeq(seen, maps.Keys(w.history[r.UserID]))
	}
	known := w.data.Items.Index(id) >= 0
	return (known || f.Restricted) && (!f.Restricted || slices.Contains(f.Only, id)) && !slices.Contains(f.Exclude, id) &&
		(!known || w.items == nil || inFile && !item.Unavailable) &&
		!slices.ContainsFunc(f.AllTags, func(name string) bool { return !tagged(name) }) &&
		(len(f.AnyTags) == 0 || slices.ContainsFunc(f.AnyTags, tagged)) && !slices.ContainsFunc(f.NoneTags, tagged) &&
		!slices.ContainsFunc(seen, func(other string) bool { return w.sameGroup(id, other) })
}

func (w *world) sameGroup(a, b string) bool {
	return a == b || w.items[a].Group != "" && w.items[a].Group == w.items[b].Group
}

// reference sorts every eligible item, and keeps the first of each group.
func (w *world) reference(r engine.ListRequest, m named) []engine.Item {
	q := w.query(r, m.foldsIn)
	var all []engine.Item
	for n := range w.itemCount + 3 {
		id := fmt.Sprint(n)
		if !w.passes(id, r) {
			continue
		}
		item, index := engine.Item{ID: id, Source: engine.Unknown}, w.data.Items.Index(id)
		if index >= 0 {
			item.Source = engine.Popular
		}
		if index >= 0 && int(index) < w.data.FittedItems() {
			item.Score = w.models[4].Model.(fake).score(q, index)
			used, rated := w.support(id)
			asked := m.kind == model.Rating && rated && q.Ratings.Len() > 0 || m.kind == model.Ranking && used && q.Ratings.Len()+q.Events.Len() > 0
			if score := m.Model.(fake).score(q, index); asked && !isEvent(score) {
				item.Score, item.Source = score, engine.Personalised
			}
		}
		all = append(all, item)
	}
	slices.SortFunc(all, func(a, b engine.Item) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID))
	})
	var list []engine.Item
	for _, item := range all {
		if !slices.ContainsFunc(list, func(earlier engine.Item) bool { return w.sameGroup(item.ID, earlier.ID) }) {
			list = append(list, item)
		}
	}
	return list
}

func TestRecommendEqualsBruteForcePageByPage(t *testing.T) {
	same := func(a, b engine.Item) bool { return a.ID == b.ID && a.Score == b.Score && a.Source == b.Source }
	for seed := range uint64(300) {
		w := newWorld(seed)
		e := engineOf(t, w.data, w.models...)
		for range 15 {
			request, m := w.newRequest()
			rest := w.reference(request, m)
			for page := range 4 {
				list, err := e.Recommend(t.Context(), request)
				due := rest[:min(request.Count, len(rest))]
				rest = rest[len(due):]
				if err != nil || !slices.EqualFunc(list.Items, due, same) || list.More != (len(rest) > 0) {
					t.Fatalf("seed %d, page %d of %+v:\n got %v, %v\nwant %v", seed, page, request, list, err, due)
				}
				for _, item := range list.Items {
					request.Filter.Served = append(request.Filter.Served, item.ID)
				}
			}
		}
	}
}
