package engine

import (
	"math"
	"math/bits"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

type scored struct {
	item  int32
	score float32
}

// leaders keeps the best items offered so far, best first, with ties broken by id.
type leaders struct {
	ids   *dataset.IDs
	limit int
	items []scored
	floor float32 // nothing below it can lead
}

func (l *leaders) reset(ids *dataset.IDs, limit int, floor float32) {
	*l = leaders{ids: ids, limit: limit, items: l.items[:0], floor: floor}
}

func (l *leaders) beats(a, b scored) bool {
	return a.score > b.score || a.score == b.score && l.ids.Before(a.item, b.item)
}

// offer inserts by binary search and a move: for lists of the lengths served, that beats a heap.
func (l *leaders) offer(s scored) {
	if !(s.score >= l.floor) {
		return
	}
	if len(l.items) == l.limit {
		if !l.beats(s, l.items[l.limit-1]) {
			return
		}
		l.items = l.items[:l.limit-1]
	}
	lo, hi := 0, len(l.items)
	for lo < hi {
		if mid := (lo + hi) / 2; l.beats(s, l.items[mid]) {
			hi = mid
		} else {
			lo = mid + 1
		}
	}
	l.items = append(l.items, s)
	copy(l.items[lo+1:], l.items[lo:])
	l.items[lo] = s
	if len(l.items) == l.limit {
		l.floor = l.items[l.limit-1].score
	}
}

// ranking is a score for each item, or NaN. While scorer is set, a score may be only an upper bound.
type ranking struct {
	scores []float32
	scorer model.Scorer
	// items, if set, are the only ones that have scores, in the same order.
	items []int32
}

// sparseShare is the share of items below which scoring the candidates one by one beats a scan.
const sparseShare = 16

// rankFew scores some items alone.
func rankFew(scorer model.Scorer, items []int32, w *workspace) ranking {
	r := ranking{scores: w.DirtyFloats(len(items)), items: items}
	if len(items) > 0 {
		scorer.Score(items, r.scores)
	}
	return r
}

// rankBy scores or bounds the candidates.
func (e *Engine) rankBy(scorer model.Scorer, candidates *bitset.BitSet, w *workspace) ranking {
	if narrower, ok := scorer.(model.Narrower); ok {
		if items, few := narrower.Narrow(); few {
			return rankFew(scorer, items, w)
		}
	}
	count := int(candidates.Count())
	if count*sparseShare < e.data.FittedItems() {
		items := w.Ints(count)[:0]
		for item := range candidates.EachSet() {
			items = append(items, int32(item))
		}
		return rankFew(scorer, items, w)
	}
	r := ranking{scores: w.DirtyFloats(e.data.FittedItems())}
	if bounder, ok := scorer.(model.Bounder); ok {
		bounder.Bound(r.scores)
		r.scorer = scorer
		e.emptySet(&w.exact)
	} else {
		scorer.Score(nil, r.scores)
	}
	if (len(r.scores)-count)*fewShare < len(r.scores) {
		blankOthers(r.scores, candidates)
	}
	return r
}

// fewShare is the share of items below which blanking those that are not candidates pays. They are
// mostly the user's own, whose high scores would stop each scan.
const fewShare = 4

func blankOthers(scores []float32, candidates *bitset.BitSet) {
	for w, word := range candidates.Words() {
		for others := ^word; others != 0; others &= others - 1 {
			if item := 64*w + bits.TrailingZeros64(others); item < len(scores) {
				scores[item] = float32(math.NaN())
			}
		}
	}
}

// top returns the best n candidates by exact score. It is valid until the next call.
func (e *Engine) top(r ranking, candidates *bitset.BitSet, n int, w *workspace) []scored {
	best := &w.best
	best.reset(e.data.Items, n, -math.MaxFloat32)
	if r.items != nil {
		for j, item := range r.items {
			if has(candidates, item) {
				best.offer(scored{item, r.scores[j]})
			}
		}
		return best.items
	}
	r.eachReaching(best, candidates, func(item int32) { best.offer(scored{item, r.scores[item]}) })
	if r.scorer == nil {
		return best.items
	}

	// The worst exact score among the best bounds is a floor, and only bounds that reach it matter.
	const batch = 16
	loose, exact := w.Ints(max(n, batch))[:0], w.DirtyFloats(max(n, batch))
	tighten := func() {
		r.scorer.Score(loose, exact[:len(loose)])
		for j, item := range loose {
			r.scores[item] = exact[j]
			w.exact.Set(uint(item))
		}
	}
	floor := float32(-math.MaxFloat32)
	if len(best.items) == n {
		for _, s := range best.items {
			loose = append(loose, s.item)
		}
		tighten()
		if worst := slices.Min(exact[:n]); finite(worst) {
			floor = worst
		}
	}
	best.reset(e.data.Items, n, floor)
	loose = loose[:0]
	flush := func() {
		tighten()
		for _, item := range loose {
			best.offer(scored{item, r.scores[item]})
		}
		loose = loose[:0]
	}
	r.eachReaching(best, candidates, func(item int32) {
		if has(&w.exact, item) {
			best.offer(scored{item, r.scores[item]})
		} else if loose = append(loose, item); len(loose) == batch {
			flush()
		}
	})
	if len(loose) > 0 {
		flush()
	}
	return best.items
}

// eachReaching visits the candidates whose score reaches the leaders' floor as it rises.
func (r ranking) eachReaching(best *leaders, candidates *bitset.BitSet, visit func(item int32)) {
	for at := 0; at < len(r.scores); {
		at += kernel.NextAtLeast(r.scores[at:], best.floor)
		next, found := candidates.NextSet(uint(at))
		if !found || int(next) >= len(r.scores) {
			return
		}
		if int(next) == at {
			visit(int32(at))
			next++
		}
		at = int(next)
	}
}
