package engine

import (
	"context"
	"math"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// Recommend lists exactly min(Count, eligible) items for one user: first those that the model has an
// opinion of, then the rest by popularity, then allow-listed ids that the snapshot does not hold.
func (e *Engine) Recommend(ctx context.Context, request ListRequest) (List, error) {
	m, err := e.choose(request.Model, e.recommender, model.Ranking, model.Rating)
	if err != nil {
		return List{}, err
	}
	w := e.takeWorkspace()
	defer e.release(w)
	h, err := e.historyOf(request.Subject, w)
	if err != nil {
		return List{}, err
	}
	l := e.newLister(&request.Filter, request.Count, w)
	e.strike(w, h.recent...)
	if !request.Filter.IncludeSeen {
		e.strike(w, h.stored.Ratings.Index...)
		e.strike(w, h.stored.Events.Index...)
	}

	query := h.queryFor(m)
	hasHistory := query.Len() > 0
	switch {
	case m.Name == model.Popular || m.Name == model.Trending && hasHistory:
		l.addModel(m, query, e.used, Popular)
	case m.Kind == model.Rating && query.Ratings.Len() > 0:
		l.addModel(m, query, e.rated, Personalised)
	case m.Kind == model.Ranking && hasHistory:
		l.addModel(m, query, e.used, Personalised)
	}
	if hasHistory {
		l.add(ranking{scores: e.popularity}, e.listed, Popular)
	} else {
		l.add(ranking{scores: e.trend}, e.listed, Popular)
	}
	if err := ctx.Err(); err != nil {
		return List{}, err
	}

	if e.predictor != nil && !request.Unrated {
		rater := e.predictor
		if m.Kind == model.Rating {
			rater = m
		}
		for j, prediction := range e.rate(rater, &h, l.indices, w) {
			l.items[j].Rating, l.items[j].Rated = prediction.Rating, true
		}
	}
	if request.Reasons && e.similar != nil {
		e.explain(l, h.merged)
	}
	var recentIDs []string
	if request.Filter.Restricted {
		for _, recent := range request.Recent {
			recentIDs = append(recentIDs, recent.ItemID)
		}
	}
	return l.finish(h.answer(m), e.unknownCandidates(&request.Filter, recentIDs)), ctx.Err()
}

// Similar lists the items most like a basket of seeds, and never a seed: first by what the same users
// took, then by tags, then by popularity.
func (e *Engine) Similar(ctx context.Context, request SimilarRequest) (List, error) {
	w := e.takeWorkspace()
	defer e.release(w)
	var seeds []int32
	for _, id := range request.ItemIDs {
		if item := e.data.Items.Index(id); item >= 0 {
			seeds = append(seeds, item)
		}
	}
	slices.Sort(seeds)
	seeds = slices.Compact(seeds)
	l := e.newLister(&request.Filter, request.Count, w)
	e.strike(w, seeds...)

	used := slices.DeleteFunc(slices.Clone(seeds), func(item int32) bool { return !has(e.used, item) })
	if e.similar != nil && len(used) > 0 {
		l.addModel(e.similar, basket(used), e.used, Personalised)
	}
	if e.tags != nil && !l.full() {
		l.add(e.rankByTags(seeds, w), e.listed, Tags)
	}
	l.add(ranking{scores: e.trend}, e.listed, Popular)
	return l.finish(Answer{Model: model.Similar}, e.unknownCandidates(&request.Filter, request.ItemIDs)), ctx.Err()
}

func basket(items []int32) model.Query {
	return model.Query{User: -1, Changed: true, Events: dataset.Row{Index: items, Value: slices.Repeat([]float32{1}, len(items))}}
}

// rankByTags ranks the items that share a tag with a seed. Many have the very same tags, so
// popularity adds up to a hundredth to a score.
func (e *Engine) rankByTags(seeds []int32, w *workspace) ranking {
	scores := w.DirtyFloats(e.data.Items.Len())
	e.tags.likeness(seeds, scores, w)
	for item, likeness := range scores {
		scores[item] = float32(math.NaN())
		if likes := max(e.popularity[item], 0); likeness > 0 {
			scores[item] = likeness * (1 + 0.01*likes/(likes+100))
		}
	}
	return ranking{scores: scores}
}

// lister fills a list from one source after another.
type lister struct {
	*Engine
	w       *workspace
	count   int
	items   []Item
	indices []int32
}

func (e *Engine) newLister(filter *Filter, count int, w *workspace) *lister {
	e.applyFilter(filter, w)
	room := min(max(count, 0), e.data.Items.Len())
	return &lister{Engine: e, w: w, count: count, items: make([]Item, 0, room), indices: w.Ints(room)[:0]}
}

func (l *lister) full() bool { return len(l.items) >= l.count }

// candidates returns the eligible items within a set.
func (l *lister) candidates(within *bitset.BitSet) *bitset.BitSet {
	l.w.eligible.CopyFull(&l.w.candidates)
	l.w.candidates.InPlaceIntersection(within)
	return &l.w.candidates
}

func (l *lister) addModel(m *served, query model.Query, within *bitset.BitSet, source Source) {
	if candidates := l.candidates(within); !l.full() && candidates.Any() {
		l.add(l.rankBy(m.For(query, &l.w.Scratch), candidates, l.w), within, source)
	}
}

func (l *lister) add(r ranking, within *bitset.BitSet, source Source) {
	// A round falls short only when leaders share a group; then the next looks twice as deep.
	for depth := min(l.count-len(l.items), l.data.Items.Len()); !l.full(); depth *= 2 {
		best := l.top(r, l.candidates(within), depth, l.w)
		for _, s := range best {
			if !l.full() && has(&l.w.eligible, s.item) {
				l.strike(l.w, s.item)
				l.indices = append(l.indices, s.item)
				l.items = append(l.items, Item{
					ID: l.data.Items.At(s.item), Title: l.title(s.item), Score: min(s.score, math.MaxFloat32), Source: source,
				})
			}
		}
		if len(best) < depth {
			return
		}
	}
}

func (l *lister) finish(answer Answer, unknown []string) List {
	for ; !l.full() && len(unknown) > 0; unknown = unknown[1:] {
		l.items = append(l.items, Item{ID: unknown[0], Source: Unknown})
	}
	return List{Answer: answer, Items: l.items, More: len(unknown) > 0 || l.w.eligible.Any()}
}
