package evaluate

import (
	"cmp"
	"iter"
	"slices"

	"github.com/usher-rec/usher/pkg/dataset"
)

// rows yields each rating, then each event.
func rows(d *dataset.Dataset) iter.Seq[dataset.Entry] {
	return func(yield func(dataset.Entry) bool) {
		for _, m := range []*dataset.Matrix{d.Ratings, d.Events} {
			for e := range m.Entries {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// compact drops the users and items that have no rows. The items of an items file stay: they are
// known before anyone rates them.
func compact(d *dataset.Dataset) *dataset.Dataset {
	hasUser, hasItem := make([]bool, d.Users.Len()), make([]bool, d.Items.Len())
	for e := range rows(d) {
		hasUser[e.User], hasItem[e.Item] = true, true
	}
	out := *d
	out.Users, _ = keepIDs(d.Users, hasUser)
	var newItem []int32
	if d.Catalog == nil {
		out.Items, newItem = keepIDs(d.Items, hasItem)
	}
	renumber := func(m *dataset.Matrix) *dataset.Matrix {
		small := &dataset.Matrix{Cols: out.FittedItems(), Starts: []int64{0}, Index: m.Index, Value: m.Value, Time: m.Time}
		for user, has := range hasUser {
			if has {
				small.Starts = append(small.Starts, m.Starts[user+1])
			}
		}
		if newItem != nil {
			small.Index = make([]int32, m.Len())
			for at, item := range m.Index {
				small.Index[at] = newItem[item]
			}
		}
		return small
	}
	out.Ratings, out.Events = renumber(d.Ratings), renumber(d.Events)
	return &out
}

// keepIDs returns the ids to keep, and the new index of each.
func keepIDs(ids *dataset.IDs, keep []bool) (*dataset.IDs, []int32) {
	var names []string
	index := make([]int32, len(keep))
	for i, kept := range keep {
		if kept {
			index[i], names = int32(len(names)), append(names, ids.At(int32(i)))
		}
	}
	return dataset.NewIDs(names), index
}

// sampleUsers keeps the rows of at most limit users, drawn by their ids. A limit of 0 keeps all.
func sampleUsers(d *dataset.Dataset, limit int) *dataset.Dataset {
	if limit == 0 {
		return d
	}
	lottery := d.Lottery(0)
	draws := make([]float64, d.Users.Len())
	for e := range rows(d) {
		draws[e.User] = 1 + lottery(dataset.Entry{User: e.User})
	}
	kept := largest(draws, limit)
	return d.Filter(func(e dataset.Entry) bool { return kept[e.User] })
}

// largest marks the n greatest of the positive values. Ties go to the earlier.
func largest[T int32 | float64](values []T, n int) []bool {
	var order []int
	for i, value := range values {
		if value > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	marked := make([]bool, len(values))
	for _, i := range order[:min(n, len(order))] {
		marked[i] = true
	}
	return marked
}

// MergeGroups makes one item of the items that share a group, such as the editions of a book, under the
// id of the first. Of a user's ratings in a group the latest stays, or without timestamps the last by id.
// The scale and the like threshold do not change.
func MergeGroups(d *dataset.Dataset) *dataset.Dataset {
	if d.Catalog == nil || d.Catalog.Groups == nil {
		return d
	}
	first := map[int32]int32{}
	for item, group := range slices.Backward(d.Catalog.Groups) {
		first[group] = int32(item)
	}
	merged := func(item int32) int32 {
		if group := d.Catalog.Groups[item]; group >= 0 {
			return first[group]
		}
		return item
	}
	return rebuilt(builderOf(d, merged), d, func(item int32) bool { return merged(item) == item })
}

// builderOf returns a builder that holds d's rows, each under the id of the item that rename gives.
func builderOf(d *dataset.Dataset, rename func(item int32) int32) *dataset.Builder {
	b := new(dataset.Builder)
	for e := range d.Ratings.Entries {
		b.AddRating(d.Users.At(e.User), d.Items.At(rename(e.Item)), e.Value, e.Time)
	}
	for e := range d.Events.Entries {
		b.AddEvent(d.Users.At(e.User), d.Items.At(rename(e.Item)), e.Value, e.Time)
	}
	return b
}

// rebuilt builds b with the scale and like threshold of d, and the tags of some of its items.
func rebuilt(b *dataset.Builder, d *dataset.Dataset, keep func(item int32) bool) *dataset.Dataset {
	var items []dataset.Item
	for item := range int32(d.Items.Len()) {
		if c := d.Catalog; c != nil && keep(item) {
			kept := dataset.Item{ID: d.Items.At(item), Title: c.Titles.At(item), Unavailable: !c.Listed[item]}
			for _, tag := range c.ItemTags.Row(int(item)).Index {
				kept.Tags = append(kept.Tags, dataset.Tag{Name: c.Tags.At(tag), Role: c.Roles[tag]})
			}
			items = append(items, kept)
		}
	}
	out, _ := b.Build(items)
	out.Scale, out.Relevant = d.Scale, d.Relevant
	return out
}
