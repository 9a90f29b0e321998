package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// history is what is known of the user of one request.
type history struct {
	stored model.Query // as trained; empty for an unknown user
	merged model.Query // with the recent entries
	recent []int32     // the recent entries' items that the snapshot holds
	// hasRecent is also true when none of the recent items is known.
	hasRecent bool
}

// queryFor returns what the model can be told.
func (h *history) queryFor(m *served) model.Query {
	if m.FoldsIn {
		return h.merged
	}
	return h.stored
}

func (h *history) answer(m *served) Answer {
	return Answer{Model: m.Name, RecentIgnored: h.hasRecent && !m.FoldsIn}
}

type recentEntry struct {
	Recent
	item int32
}

func (e *Engine) historyOf(subject Subject, w *workspace) (history, error) {
	h := history{stored: model.Query{User: -1, Changed: true}, hasRecent: len(subject.Recent) > 0}
	if user := e.data.Users.Index(subject.UserID); user >= 0 {
		h.stored = model.StoredQuery(e.data, user)
	}
	h.merged = h.stored
	if !h.hasRecent {
		return h, nil
	}
	entries := make([]recentEntry, 0, len(subject.Recent))
	h.recent = w.Ints(len(subject.Recent))[:0]
	for i, recent := range subject.Recent {
		if recent.Rated && e.baseline == nil && finite(recent.Rating) {
			recent.Rated = false // with no scale to read it on, a rating is a sign of interest
		}
		if scale := e.data.Scale; recent.Rated && !scale.Contains(recent.Rating) {
			problem := fmt.Sprintf("%g is not on the scale, %g to %g", recent.Rating, scale.Min, scale.Max)
			return h, &RequestError{fmt.Sprintf("recent_ratings[%d].rating", i), problem}
		}
		item := e.data.Items.Index(recent.ItemID)
		if item >= 0 {
			h.recent = append(h.recent, item)
		}
		if has(e.used, item) {
			entries = append(entries, recentEntry{recent, item})
		}
	}
	slices.SortStableFunc(entries, func(a, b recentEntry) int { return cmp.Compare(a.item, b.item) })
	h.merged = merge(h.stored, entries, w)
	return h, nil
}

// merge lays entries, sorted by item, over a stored history.
func merge(stored model.Query, entries []recentEntry, w *workspace) model.Query {
	ratings, events := newRowMerger(stored.Ratings, len(entries), w), newRowMerger(stored.Events, len(entries), w)
	changed := stored.Changed
	for len(entries) > 0 {
		entry := entries[0]
		for ; len(entries) > 0 && entries[0].item == entry.item; entries = entries[1:] {
			if entries[0].Rated {
				entry = entries[0]
			}
		}
		rating, wasRated := ratings.takeThrough(entry.item)
		count, wasSeen := events.takeThrough(entry.item)
		switch {
		case entry.Rated:
			ratings.put(entry.item, entry.Rating)
			changed = changed || !wasRated || rating != entry.Rating
		case wasRated:
			ratings.put(entry.item, rating)
		case wasSeen:
			events.put(entry.item, count)
		default:
			events.put(entry.item, 1)
			changed = true
		}
	}
	return model.Query{User: stored.User, Ratings: ratings.finish(), Events: events.finish(), Changed: changed}
}

// rowMerger copies a row while entries are replaced or inserted in order.
type rowMerger struct{ rest, out dataset.Row }

func newRowMerger(row dataset.Row, extra int, w *workspace) rowMerger {
	n := row.Len() + extra
	return rowMerger{row, dataset.Row{Index: w.Ints(n)[:0], Value: w.DirtyFloats(n)[:0]}}
}

// takeThrough copies the entries before item, and takes out item's own.
func (m *rowMerger) takeThrough(item int32) (value float32, found bool) {
	at, found := m.rest.Find(item)
	m.out = dataset.Row{Index: append(m.out.Index, m.rest.Index[:at]...), Value: append(m.out.Value, m.rest.Value[:at]...)}
	if found {
		value = m.rest.Value[at]
		at++
	}
	m.rest = dataset.Row{Index: m.rest.Index[at:], Value: m.rest.Value[at:]}
	return value, found
}

func (m *rowMerger) put(item int32, value float32) {
	m.out = dataset.Row{Index: append(m.out.Index, item), Value: append(m.out.Value, value)}
}

func (m *rowMerger) finish() dataset.Row {
	return dataset.Row{Index: append(m.out.Index, m.rest.Index...), Value: append(m.out.Value, m.rest.Value...)}
}
