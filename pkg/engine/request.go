package engine

import "errors"

// Subject is who a request is for, and which model should answer.
type Subject struct {
	UserID string // empty for a visitor
	// Recent entries join the stored history for this call alone. They win over it item by item, as
	// does a later entry over an earlier one, but an entry with no rating never erases a rating.
	Recent []Recent
	Model  string // empty for the default
}

// Recent is a rating, or else a view or purchase, that the snapshot may not hold yet.
type Recent struct {
	ItemID string
	Rating float32
	Rated  bool
}

// Filter narrows a list. An item must pass every part of it.
type Filter struct {
	Exclude []string
	// Only is the allow-list when Restricted, even if it is empty.
	Only       []string
	Restricted bool
	AllTags    []string
	AnyTags    []string
	NoneTags   []string
	// IncludeSeen lets stored history into the list. Recent entries stay out.
	IncludeSeen bool
	// Served holds the items of earlier pages: they and their groups stay out.
	Served []string
}

// ListRequest asks for the best Count items.
type ListRequest struct {
	Subject
	Filter  Filter
	Count   int
	Reasons bool
	// Unrated leaves out the predicted ratings, for a caller that wants the order alone.
	Unrated bool
}

// SimilarRequest asks for the Count items most like a basket of seeds.
type SimilarRequest struct {
	ItemIDs []string
	Filter  Filter
	Count   int
}

// Source says where an answer came from.
type Source uint8

// The sources of an answer. All but the first are fallbacks.
const (
	Personalised Source = iota // the model's own answer
	Baseline                   // the model had no opinion: the user's and the item's biases
	Tags                       // the item, or every seed, has no history: through its tags
	ItemAverage                // the user has no ratings
	UserAverage                // the item is unknown, or has neither ratings nor tags
	Average                    // both at once: the mean of all ratings
	Popular                    // a list with nothing to go on: what is popular and well liked
	Unknown                    // an allow-listed id that the snapshot does not hold
)

// Answer is what every reply says of itself.
type Answer struct {
	Model string
	// RecentIgnored says that the request had recent entries and the model cannot fold them in.
	RecentIgnored bool
}

// Prediction is one item's rating, on the data's scale.
type Prediction struct {
	Rating float32
	Source Source
}

// Predictions answers Predict, in the order asked.
type Predictions struct {
	Answer
	Ratings []Prediction
}

// List answers Recommend and Similar, best first.
type List struct {
	Answer
	Items []Item
	More  bool // further items are eligible
}

// Item is one entry of a list.
type Item struct {
	ID, Title string
	// Score orders the items that share a source. It is always finite.
	Score  float32
	Source Source
	// Rating is the predicted rating, if Rated.
	Rating  float32
	Rated   bool
	Reasons []Reason
}

// Reason is an item that the user liked, and that a recommended item resembles.
type Reason struct {
	ID, Title string
	Rating    float32
	Rated     bool // otherwise it was an event
}

// RequestError is a request that this snapshot cannot take. Field is named as in the API.
type RequestError struct{ Field, Problem string }

func (e *RequestError) Error() string { return e.Field + ": " + e.Problem }

// ErrNoRatings is Predict's answer from a snapshot without ratings.
var ErrNoRatings = errors.New("the snapshot was trained on events alone, so it cannot predict ratings; use Recommend")
