package dataset

import (
	"maps"
	"slices"
	"strings"
)

// Builder gathers rows in any order into a Dataset. The zero value is ready to use.
type Builder struct {
	users, items    interner
	ratings, events pile
}

// Merged counts the rows that Build folded into others.
type Merged struct {
	RepeatedRatings int // replaced by a later rating of the same pair
	RepeatedEvents  int // added to the count of the same pair
	RatedEvents     int // pairs whose events a rating stands for
}

// AddRating adds a rating made at a time in Unix seconds, or at NoTime.
func (b *Builder) AddRating(user, item string, rating float32, time int64) {
	b.ratings.add(Entry{b.users.number(user), b.items.number(item), rating, time})
}

// AddEvent adds count purchases, plays or clicks.
func (b *Builder) AddEvent(user, item string, count float32, time int64) {
	b.events.add(Entry{b.users.number(user), b.items.number(item), count, time})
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
	d.Ratings = b.ratings.compress(userIndex, itemIndex, func(_, later float32) float32 { return later })
	events := b.events.compress(userIndex, itemIndex, func(sum, later float32) float32 { return sum + later })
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
	merged := Merged{b.ratings.count - d.Ratings.Len(), b.events.count - events.Len(), events.Len() - d.Events.Len()}
	*b = Builder{}
	return d, merged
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
