package dataset

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/usher-rec/usher/pkg/compute/parallel"
)

// Builder gathers rows in any order into a Dataset. The zero value is ready to use.
type Builder struct {
	users, items    interner
	ratings, events []cell
}

type cell struct {
	user, item int32
	value      float32
	time       int64
}

// Merged counts the rows that Build folded into others.
type Merged struct {
	RepeatedRatings int // replaced by a later rating of the same pair
	RepeatedEvents  int // added to the count of the same pair
	RatedEvents     int // pairs whose events a rating stands for
}

// AddRating adds a rating made at a time in Unix seconds, or at NoTime.
func (b *Builder) AddRating(user, item string, rating float32, time int64) {
	b.ratings = append(b.ratings, cell{b.users.number(user), b.items.number(item), rating, time})
}

// AddEvent adds count purchases, plays or clicks.
func (b *Builder) AddEvent(user, item string, count float32, time int64) {
	b.events = append(b.events, cell{b.users.number(user), b.items.number(item), count, time})
}

// Build uses up the builder. The scale is the range of the ratings, and a like is a rating of at
// least their median. Items is nil without an items file; its ids are distinct.
func (b *Builder) Build(items []Item) (*Dataset, Merged) {
	for _, item := range items {
		b.items.number(item.ID)
	}
	users, userIndex := b.users.sorted()
	itemIDs, itemIndex := b.items.sorted()
	d := &Dataset{Users: users, Items: itemIDs}
	d.Ratings = compress(b.ratings, userIndex, itemIndex, func(_, later float32) float32 { return later })
	events := compress(b.events, userIndex, itemIndex, func(sum, later float32) float32 { return sum + later })
	d.Events = events.Filter(func(e Entry) bool {
		_, rated := d.Ratings.Row(int(e.User)).Find(e.Item)
		return !rated
	})
	if d.Ratings.Len() > 0 {
		d.Scale = Scale{slices.Min(d.Ratings.Value), slices.Max(d.Ratings.Value)}
		d.Relevant = Median(d.Ratings.Value)
	}
	if items != nil {
		d.Catalog = newCatalog(itemIDs, items)
	}
	merged := Merged{len(b.ratings) - d.Ratings.Len(), len(b.events) - events.Len(), events.Len() - d.Events.Len()}
	*b = Builder{}
	return d, merged
}

// compress sorts cells into rows, and merges each pair's cells from the earliest to the latest.
func compress(cells []cell, userIndex, itemIndex []int32, merge func(sofar, later float32) float32) *Matrix {
	starts, timed := make([]int64, len(userIndex)+1), false
	for _, c := range cells {
		starts[userIndex[c.user]+1]++
		timed = timed || c.time != NoTime
	}
	for u := range userIndex {
		starts[u+1] += starts[u]
	}
	byUser, next := make([]cell, len(cells)), slices.Clone(starts)
	for _, c := range cells {
		c.user, c.item = userIndex[c.user], itemIndex[c.item]
		byUser[next[c.user]] = c
		next[c.user]++
	}
	parallel.For(len(userIndex), 256, func(lo, hi int) {
		for u := lo; u < hi; u++ {
			slices.SortStableFunc(byUser[starts[u]:starts[u+1]], func(a, b cell) int {
				return cmp.Or(cmp.Compare(a.item, b.item), cmp.Compare(a.time, b.time))
			})
		}
	})
	m := EmptyMatrix(len(userIndex), len(itemIndex))
	for u := range userIndex {
		row := byUser[starts[u]:starts[u+1]]
		for j, c := range row {
			if j > 0 && row[j-1].item == c.item {
				m.Value[m.Len()-1] = merge(m.Value[m.Len()-1], c.value)
			} else {
				m.Index, m.Value = append(m.Index, c.item), append(m.Value, c.value)
			}
			if timed {
				m.Time = append(m.Time[:m.Len()-1], c.time)
			}
		}
		m.Starts[u+1] = int64(m.Len())
	}
	return m
}

// interner numbers ids in the order in which they first appear.
type interner struct{ numbers map[string]int32 }

func (in *interner) number(id string) int32 {
	n, known := in.numbers[id]
	if !known {
		if in.numbers == nil {
			in.numbers = map[string]int32{}
		}
		n = int32(len(in.numbers))
		in.numbers[strings.Clone(id)] = n // the id may be a piece of a long line
	}
	return n
}

// sorted returns the ids in byte order, and the index that each number became.
func (in *interner) sorted() (*IDs, []int32) {
	names := slices.Sorted(maps.Keys(in.numbers))
	index := make([]int32, len(names))
	for i, name := range names {
		index[in.numbers[name]] = int32(i)
	}
	return NewIDs(names), index
}
