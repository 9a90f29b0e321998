package ingest

import "github.com/usher-rec/usher/pkg/dataset"

// side is the users or the items, with the rows that join each to the other side.
type side struct {
	links   [2]*dataset.Matrix // ratings and events
	least   int
	left    []int
	dropped []bool
	queue   []int32
}

func newSide(ratings, events *dataset.Matrix, least int) *side {
	s := &side{links: [2]*dataset.Matrix{ratings, events}, least: least}
	s.left, s.dropped = make([]int, ratings.Rows()), make([]bool, ratings.Rows())
	for i := range s.left {
		s.left[i] = ratings.Row(i).Len() + events.Row(i).Len()
		s.dropIfShort(int32(i))
	}
	return s
}

func (s *side) dropIfShort(i int32) {
	if s.left[i] < s.least && !s.dropped[i] {
		s.dropped[i], s.queue = true, append(s.queue, i)
	}
}

// drain takes the rows of those dropped so far away from the other side.
func (s *side) drain(other *side) {
	for _, i := range s.queue {
		for _, links := range s.links {
			for _, j := range links.Row(int(i)).Index {
				other.left[j]--
				other.dropIfShort(j)
			}
		}
	}
	s.queue = nil
}

// prune drops users and items with too few rows, until all that remain have enough.
func prune(d *dataset.Dataset, leastOfUser, leastOfItem int, catalog []dataset.Item) *dataset.Dataset {
	users := newSide(d.Ratings, d.Events, leastOfUser)
	items := newSide(d.Ratings.Transpose(), d.Events.Transpose(), leastOfItem)
	for len(users.queue)+len(items.queue) > 0 {
		users.drain(items)
		items.drain(users)
	}
	var kept dataset.Builder
	keep := func(rows *dataset.Matrix, add func(user, item string, value float32, time int64)) {
		for e := range rows.Entries {
			if !users.dropped[e.User] && !items.dropped[e.Item] {
				add(d.Users.At(e.User), d.Items.At(e.Item), e.Value, e.Time)
			}
		}
	}
	keep(d.Ratings, kept.AddRating)
	keep(d.Events, kept.AddEvent)
	pruned, _ := kept.Build(catalog)
	return pruned
}
