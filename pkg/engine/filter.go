package engine

import (
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// applyFilter leaves in w.eligible the items that the filter allows.
func (e *Engine) applyFilter(f *Filter, w *workspace) {
	e.listed.CopyFull(&w.eligible)
	if f.Restricted {
		only := e.emptySet(&w.tagged)
		for _, id := range f.Only {
			if item := e.data.Items.Index(id); item >= 0 {
				only.Set(uint(item))
			}
		}
		w.eligible.InPlaceIntersection(only)
	}
	for i := range f.AllTags {
		w.eligible.InPlaceIntersection(e.itemsWithAny(f.AllTags[i:i+1], w))
	}
	if len(f.AnyTags) > 0 {
		w.eligible.InPlaceIntersection(e.itemsWithAny(f.AnyTags, w))
	}
	if len(f.NoneTags) > 0 {
		w.eligible.InPlaceDifference(e.itemsWithAny(f.NoneTags, w))
	}
	for _, id := range f.Exclude {
		if item := e.data.Items.Index(id); item >= 0 {
			w.eligible.Clear(uint(item))
		}
	}
	for _, id := range f.Served {
		if item := e.data.Items.Index(id); item >= 0 {
			e.strike(w, item)
		}
	}
}

// emptySet makes set hold no item, with room for all.
func (e *Engine) emptySet(set *bitset.BitSet) *bitset.BitSet {
	e.listed.CopyFull(set)
	return set.ClearAll()
}

func (e *Engine) itemsWithAny(tags []string, w *workspace) *bitset.BitSet {
	items := e.emptySet(&w.tagged)
	if e.tags != nil {
		for _, name := range tags {
			if tag := e.data.Catalog.Tags.Index(name); tag >= 0 {
				setAll(items, e.tags.byTag.Row(int(tag)).Index)
			}
		}
	}
	return items
}

// strike makes items, and the rest of their groups, ineligible.
func (e *Engine) strike(w *workspace, items ...int32) {
	for _, item := range items {
		w.eligible.Clear(uint(item))
		if e.groups != nil && e.data.Catalog.Groups[item] >= 0 {
			for _, sibling := range e.groups.Row(int(e.data.Catalog.Groups[item])).Index {
				w.eligible.Clear(uint(sibling))
			}
		}
	}
}

// unknownCandidates returns, in order, the allow-listed ids that the snapshot does not hold and that
// nothing else rules out. They have no tags, so they fail any filter that requires one.
func (e *Engine) unknownCandidates(f *Filter, seen []string) []string {
	if !f.Restricted || len(f.AllTags)+len(f.AnyTags) > 0 {
		return nil
	}
	unknown := slices.DeleteFunc(slices.Clone(f.Only), func(id string) bool { return e.data.Items.Index(id) >= 0 })
	if len(unknown) == 0 {
		return nil
	}
	barred := slices.Concat(f.Exclude, f.Served, seen)
	slices.Sort(barred)
	slices.Sort(unknown)
	return slices.DeleteFunc(slices.Compact(unknown), func(id string) bool {
		_, found := slices.BinarySearch(barred, id)
		return found
	})
}
