package form

import (
	"slices"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// StackBase names the model that a Stack corrects.
const StackBase = "bayes"

// The terms of a Stack, all in standard deviations of the ratings.
const (
	OffsetTerm     = iota // 1
	SlopeTerm             // the base's rating less the mean, held within 3 deviations
	CurveTerm             // the square of that
	TasteTerm             // the base's rating less baseline's
	NeighboursTerm        // the base's error on the like items that the user rated: Σ s·error / (Σ s + Doubt)
	stackTerms
)

// Terms holds a number for each term of a Stack.
type Terms [stackTerms]float32

// Stack predicts a rating as its base's, plus Deviation times a weighted sum of Terms.
type Stack struct {
	Base, Baseline  model.Model
	Mean, Deviation float32 // Deviation is positive
	Weights         Terms
	// Neighbours holds each item's likeness s to a few others.
	Neighbours *dataset.Matrix
	Doubt      float32
}

// For implements model.Model.
func (s *Stack) For(q model.Query, scratch *model.Scratch) model.Scorer {
	return s.scorer(q, scratch)
}

// Explain sets base[j] to the base's rating of items[j], and terms[j] to the terms that correct it.
func (s *Stack) Explain(q model.Query, scratch *model.Scratch, items []int32, base []float32, terms []Terms) {
	s.scorer(q, scratch).each(items, base, func(j int, t Terms) { terms[j] = t })
}

func (s *Stack) scorer(q model.Query, scratch *model.Scratch) *stackScorer {
	return &stackScorer{s, s.Base.For(q, scratch), s.Baseline.For(q, scratch), q.Ratings, scratch}
}

type stackScorer struct {
	*Stack
	base, baseline model.Scorer
	history        dataset.Row
	scratch        *model.Scratch
}

func (s *stackScorer) Score(items []int32, out []float32) {
	s.each(items, out, func(j int, terms Terms) {
		var correction float32
		for k, term := range terms {
			correction += s.Weights[k] * term
		}
		out[j] += s.Deviation * correction
	})
}

// each fills base with the base's ratings of items, and then visits each one's terms.
func (s *stackScorer) each(items []int32, base []float32, visit func(j int, terms Terms)) {
	plain := s.scratch.DirtyFloats(len(base))
	s.base.Score(items, base)
	s.baseline.Score(items, plain)
	misses := newMisses(s.base, s.history, len(base), s.Neighbours.Rows(), s.scratch)
	for j, rating := range base {
		item := j
		if items != nil {
			item = int(items[j])
		}
		slope := min(max((rating-s.Mean)/s.Deviation, -3), 3)
		near := misses.among(s.Neighbours.Row(item), s.Doubt)
		visit(j, Terms{1, slope, slope * slope, (rating - plain[j]) / s.Deviation, near / s.Deviation})
	}
}

// Encode implements model.Model.
func (s *Stack) Encode() (string, model.Arrays) {
	arrays := model.Arrays{
		"mean": {Floats: []float32{s.Mean}}, "deviation": {Floats: []float32{s.Deviation}},
		"weights": {Floats: s.Weights[:]}, "doubt": {Floats: []float32{s.Doubt}},
	}
	arrays.PutMatrix("neighbours", s.Neighbours)
	return stackForm, arrays
}

func decodeStack(s *Stored) model.Model {
	items := s.Data.FittedItems()
	stack := &Stack{
		Base: s.member(StackBase), Baseline: s.member(model.Baseline),
		Mean: s.Float("mean"), Deviation: s.Float("deviation"),
		Neighbours: s.Matrix("neighbours", items, items), Doubt: s.Float("doubt"),
	}
	copy(stack.Weights[:], s.Floats("weights", stackTerms))
	s.Require(stack.Deviation > 0, "deviation", "it is not positive")
	s.Require(stack.Doubt > 0, "doubt", "it is not positive")
	s.Require(!slices.ContainsFunc(stack.Neighbours.Value, negative), "neighbours", "a likeness is negative")
	return stack
}
