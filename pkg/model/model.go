// Package model holds the contracts between trainers, stored forms and the engine.
package model

import "github.com/usher-rec/usher/pkg/dataset"

// Query is the user that a request is for. Its rows hold fitted items only, and share none.
type Query struct {
	User    int32       // -1 when not in the snapshot
	Ratings dataset.Row // stored and recent ratings, merged by the engine
	Events  dataset.Row // stored and recent events, with their counts
	Changed bool        // the rows differ from training, so fold in; always true when User is -1
}

// Len is the length of the history.
func (q Query) Len() int { return q.Ratings.Len() + q.Events.Len() }

// StoredQuery is the query for a user exactly as the data has them.
func StoredQuery(data *dataset.Dataset, user int32) Query {
	return Query{User: user, Ratings: data.Ratings.Row(int(user)), Events: data.Events.Row(int(user))}
}

// Model is a fitted model. It is immutable and safe for concurrent use.
type Model interface {
	// For prepares to score items for one user. The scorer lives until the scratch is reset.
	For(Query, *Scratch) Scorer
	// Encode names the stored form and returns its arrays, without copying them.
	Encode() (form string, arrays Arrays)
}

// Scorer scores items for one user. It may be called many times, by one goroutine.
type Scorer interface {
	// Score sets out[j] to the score of items[j], which come in any order and may repeat. Nil items
	// means every fitted item. NaN means no opinion: the engine falls back and says so. An item's
	// score does not depend, even in its last bit, on which others were asked for.
	Score(items []int32, out []float32)
}

// Bounder is a Scorer that can rule most items out of a top-N more cheaply than it can score them.
type Bounder interface {
	// Bound sets out[i] to a number that fitted item i's score does not exceed, or to NaN where that
	// score is NaN. The engine then scores only the items whose bound could reach the list.
	Bound(out []float32)
}

// Narrower is a Scorer that may have an opinion of so few items that a top-N need not scan the rest.
type Narrower interface {
	// Narrow returns distinct items that include all those it has an opinion of, or false if they are many.
	Narrow() (items []int32, few bool)
}
