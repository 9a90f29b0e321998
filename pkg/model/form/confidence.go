package form

import (
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// Grades say how strongly a rating or an event speaks for an item, whatever the rating scale. An
// average row has grade 1. The zero value gives every row that grade.
type Grades struct {
	RatingMean, RatingSlope float32
	CountMean, CountSlope   float32 // of ln(1 + count)
}

// The range of a grade. Even a dislike shows that the user picked the item.
const leastGrade, mostGrade = 0.2, 2

// NewGrades returns grades that rise by slope for each standard deviation of a rating, or of the
// logarithm of a count.
func NewGrades(data *dataset.Dataset, slope float64) Grades {
	mean, deviation := data.Moments()
	g := Grades{RatingMean: float32(mean)}
	if deviation > 1e-6*math.Abs(mean) {
		g.RatingSlope = float32(slope / deviation)
	}
	var sum, squares float64
	for _, count := range data.Events.Value {
		sum += logCount(count)
		squares += logCount(count) * logCount(count)
	}
	n := float64(max(data.Events.Len(), 1))
	// Where nearly every count is 1, a second view is not to count as an extreme.
	variance := max(squares/n-sum*sum/(n*n), 1)
	g.CountMean, g.CountSlope = float32(sum/n), float32(slope/math.Sqrt(variance))
	return g
}

func logCount(count float32) float64 { return math.Log1p(float64(min(count, math.MaxFloat32))) }

func (g Grades) rating(value float32) float32 {
	return min(max(1+g.RatingSlope*(value-g.RatingMean), leastGrade), mostGrade)
}

func (g Grades) event(count float32) float32 {
	return min(max(1+g.CountSlope*(float32(logCount(count))-g.CountMean), leastGrade), mostGrade)
}

// merge fills graded, which has room for both rows, with their items in order and their grades.
func (g Grades) merge(ratings, events, graded dataset.Row) {
	r, e := 0, 0
	for at := range graded.Index {
		if e == events.Len() || r < ratings.Len() && ratings.Index[r] < events.Index[e] {
			graded.Index[at], graded.Value[at] = ratings.Index[r], g.rating(ratings.Value[r])
			r++
		} else {
			graded.Index[at], graded.Value[at] = events.Index[e], g.event(events.Value[e])
			e++
		}
	}
}

// History returns a query's ratings and events as one row of grades, which the caller may change.
func (g Grades) History(q model.Query, scratch *model.Scratch) dataset.Row {
	n := q.Len()
	graded := dataset.Row{Index: scratch.Ints(n), Value: scratch.DirtyFloats(n)}
	g.merge(q.Ratings, q.Events, graded)
	return graded
}

// Matrix returns every user's History.
func (g Grades) Matrix(data *dataset.Dataset) *dataset.Matrix {
	m := &dataset.Matrix{
		Cols: data.FittedItems(), Starts: slices.Clone(data.Ratings.Starts),
		Index: make([]int32, data.Len()), Value: make([]float32, data.Len()),
	}
	for user := range m.Rows() {
		m.Starts[user+1] += data.Events.Starts[user+1]
		g.merge(data.Ratings.Row(user), data.Events.Row(user), m.Row(user))
	}
	return m
}

func (g Grades) encode(arrays model.Arrays) {
	arrays["grades"] = model.Array{Floats: []float32{g.RatingMean, g.RatingSlope, g.CountMean, g.CountSlope}}
}

func decodeGrades(s *Stored) Grades {
	if v := s.Floats("grades", 4); s.Err == nil {
		return Grades{v[0], v[1], v[2], v[3]}
	}
	return Grades{}
}

// Confidence turns a history into the weights and targets of implicit feedback. Every item has the
// target 0 with weight 1, which FoldIn.Precision holds; an item of the history instead has the
// target 1 with weight 1 + Alpha·grade.
type Confidence struct {
	Grades Grades
	Alpha  float32
	Ridge  float32 // added to the diagonal for each item of the history
}

// Terms sets the weight that each graded item adds to the normal equations, and its target.
func (c *Confidence) Terms(grades, weights, targets []float32) {
	for j, grade := range grades {
		weights[j] = c.Alpha * grade
		targets[j] = 1 + weights[j]
	}
}

func (c *Confidence) add(system *linalg.Normal, items linalg.Dense, q model.Query, scratch *model.Scratch) {
	history := c.Grades.History(q, scratch)
	weights, targets := history.Value, scratch.DirtyFloats(history.Len())
	c.Terms(history.Value, weights, targets)
	system.Add(items, history.Index, weights, targets)
	system.AddDiagonal(c.Ridge * float32(history.Len()))
}

func (c *Confidence) encode(arrays model.Arrays) {
	c.Grades.encode(arrays)
	arrays["fold.alpha"] = model.Array{Floats: []float32{c.Alpha}}
	arrays["fold.ridge"] = model.Array{Floats: []float32{c.Ridge}}
}

func decodeConfidence(s *Stored) *Confidence {
	if !s.Has("fold.alpha") {
		return nil
	}
	c := &Confidence{Grades: decodeGrades(s), Alpha: s.Float("fold.alpha"), Ridge: s.Float("fold.ridge")}
	s.Require(c.Alpha >= 0, "fold.alpha", "it is negative")
	return c
}
