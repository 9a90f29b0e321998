package form

import (
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/model"
)

// FoldIn finds the factors x of a user from their history, as the ridge regression
// (Precision + Σ w·v·vᵀ)·x = Shift + Σ t·v over the history's item factors v. For a rating, w is the
// item's weight and t is w times the rating less the item's bias.
type FoldIn struct {
	Precision []float32 // rank × rank
	Shift     []float32 // the precision times the prior mean
	// Weights, if set, holds each item's weight, which is otherwise 1.
	Weights []float32
	// Pull, if set, moves the prior mean by which items the history holds, whatever their ratings.
	Pull *Pull
	// Confidence, if set, gives w and t for ratings and events alike.
	Confidence *Confidence
}

// Pull is what a history of n ratings and events adds to FoldIn.Shift: Activity·log(1+n), plus the
// sum of its rows of Items over √n.
type Pull struct {
	Activity []float32
	Items    linalg.Dense
}

// PullTerms returns the multiples of Pull.Activity and of each row of Pull.Items for a history of n.
func PullTerms(n int) (activity, share float32) {
	return float32(math.Log1p(float64(n))), float32(1 / math.Sqrt(float64(max(n, 1))))
}

func (p *Pull) shifted(shift []float32, q model.Query, scratch *model.Scratch) []float32 {
	sum := scratch.DirtyFloats(len(shift))
	copy(sum, shift)
	activity, share := PullTerms(q.Ratings.Len() + q.Events.Len())
	kernel.Axpy(activity, p.Activity, sum)
	shares := scratch.DirtyFloats(max(q.Ratings.Len(), q.Events.Len()))
	for j := range shares {
		shares[j] = share
	}
	kernel.AddRows(p.Items.Data, q.Ratings.Index, shares[:q.Ratings.Len()], sum)
	kernel.AddRows(p.Items.Data, q.Events.Index, shares[:q.Events.Len()], sum)
	return sum
}

func (p *FoldIn) solve(f *Factors, q model.Query, scratch *model.Scratch) []float32 {
	system, shift := &scratch.Normal, p.Shift
	if p.Pull != nil {
		shift = p.Pull.shifted(shift, q, scratch)
	}
	system.Reset(p.Precision, shift)
	if p.Confidence != nil {
		p.Confidence.add(system, f.Items, q, scratch)
	} else {
		weights, targets := scratch.DirtyFloats(q.Ratings.Len()), scratch.DirtyFloats(q.Ratings.Len())
		for j, item := range q.Ratings.Index {
			weights[j] = 1
			if p.Weights != nil {
				weights[j] = p.Weights[item]
			}
			targets[j] = weights[j] * (q.Ratings.Value[j] - f.ItemBias[item])
		}
		system.Add(f.Items, q.Ratings.Index, weights, targets)
	}
	user := scratch.Floats(f.Items.Cols)
	system.Solve(user) // a singular system leaves the user at zero
	return user
}

func (p *FoldIn) encode(arrays model.Arrays) {
	arrays["fold.precision"] = model.Array{Floats: p.Precision}
	arrays["fold.shift"] = model.Array{Floats: p.Shift}
	if p.Weights != nil {
		arrays["fold.weights"] = model.Array{Floats: p.Weights}
	}
	if p.Pull != nil {
		arrays["fold.activity"] = model.Array{Floats: p.Pull.Activity}
		arrays.PutDense("fold.pull", p.Pull.Items)
	}
	if p.Confidence != nil {
		p.Confidence.encode(arrays)
	}
}

func decodeFoldIn(s *Stored, items linalg.Dense) *FoldIn {
	if !s.Has("fold.precision") {
		return nil
	}
	p := &FoldIn{
		Precision:  s.Floats("fold.precision", items.Cols*items.Cols),
		Shift:      s.Floats("fold.shift", items.Cols),
		Confidence: decodeConfidence(s),
	}
	if s.Has("fold.weights") {
		p.Weights = s.Floats("fold.weights", items.Rows)
		s.Require(!slices.ContainsFunc(p.Weights, negative), "fold.weights", "a weight is negative")
	}
	if s.Has("fold.pull") {
		p.Pull = &Pull{Activity: s.Floats("fold.activity", items.Cols), Items: s.Dense("fold.pull", items.Rows)}
		s.Require(p.Pull.Items.Cols == items.Cols, "fold.pull", "its rank differs from the items'")
	}
	return p
}

func negative(x float32) bool { return x < 0 }
