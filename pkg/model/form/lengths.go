package form

import (
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// Lengths is the range of the histories that a model was fitted on.
type Lengths struct{ Shortest, Typical, Longest float32 }

// Of returns the length of a query's history, on a logarithmic scale and within the range. A typical one has 0.
func (l Lengths) Of(q model.Query) float64 {
	return math.Log(float64(min(max(float32(q.Len()), l.Shortest), l.Longest) / l.Typical))
}

// LengthsOf returns the median length of a history, and the range without the outer fiftieths.
func LengthsOf(data *dataset.Dataset) Lengths {
	var lengths []int
	for user := range data.Ratings.Rows() {
		if n := model.StoredQuery(data, int32(user)).Len(); n > 0 {
			lengths = append(lengths, n)
		}
	}
	if len(lengths) == 0 {
		lengths = []int{1}
	}
	slices.Sort(lengths)
	n := len(lengths)
	return Lengths{Shortest: float32(lengths[n/50]), Typical: float32(lengths[n/2]), Longest: float32(lengths[n-1-n/50])}
}
