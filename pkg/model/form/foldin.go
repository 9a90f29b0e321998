package form

import (
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/dataset"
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
	// Trained, if set, is the data that the stored users were fitted on, by some better means than this
	// regression. Such a user then moves from their stored factors only as far as the changes to their
	// history warrant. It cannot be combined with Confidence.
	Trained *dataset.Dataset
	// Confidence, if set, gives w and t for ratings and events alike.
	Confidence *Confidence
}

// Pull is what a history of n ratings and events adds to FoldIn.Shift: Activity·log(1+n), plus the
// sum of its rows of Items over √n.
type Pull struct {
	Activity []float32
	Items    linalg.Dense
	// A history of fewer than Fewest is padded with Usual rows, since the terms were not fitted on any so short.
	Fewest int
	Usual  []float32
}

// PullTerms returns the multiples of Pull.Activity and of each row of Pull.Items for a history of n.
func PullTerms(n int) (activity, share float32) {
	return float32(math.Log1p(float64(n))), float32(1 / math.Sqrt(float64(max(n, 1))))
}

// add adds a multiple of a history's pull to shift.
func (p *Pull) add(multiple float32, q model.Query, shift []float32, scratch *model.Scratch) {
	activity, share := PullTerms(max(q.Len(), p.Fewest))
	kernel.Axpy(multiple*share*float32(max(p.Fewest-q.Len(), 0)), p.Usual, shift)
	kernel.Axpy(multiple*activity, p.Activity, shift)
	shares := scratch.DirtyFloats(max(q.Ratings.Len(), q.Events.Len()))
	for j := range shares {
		shares[j] = multiple * share
	}
	kernel.AddRows(p.Items.Data, q.Ratings.Index, shares[:q.Ratings.Len()], shift)
	kernel.AddRows(p.Items.Data, q.Events.Index, shares[:q.Events.Len()], shift)
}

func (p *FoldIn) solve(f *Factors, q model.Query, scratch *model.Scratch) []float32 {
	shift := scratch.Floats(f.Items.Cols)
	if p.Trained != nil && q.User >= 0 {
		p.anchor(f, q.User, shift, scratch)
	} else {
		copy(shift, p.Shift)
	}
	if p.Pull != nil {
		p.Pull.add(1, q, shift, scratch)
	}
	system := &scratch.Normal
	system.Reset(p.Precision, shift)
	if p.Confidence != nil {
		p.Confidence.add(system, f.Items, q, scratch)
	} else {
		weights, targets := p.terms(f, q.Ratings, scratch)
		system.Add(f.Items, q.Ratings.Index, weights, targets)
	}
	user := scratch.Floats(f.Items.Cols)
	system.Solve(user) // a singular system leaves the user at zero
	return user
}

// terms returns w and t for each rating.
func (p *FoldIn) terms(f *Factors, ratings dataset.Row, scratch *model.Scratch) (weights, targets []float32) {
	weights, targets = scratch.DirtyFloats(ratings.Len()), scratch.DirtyFloats(ratings.Len())
	for j, item := range ratings.Index {
		weights[j] = 1
		if p.Weights != nil {
			weights[j] = p.Weights[item]
		}
		targets[j] = weights[j] * (ratings.Value[j] - f.ItemBias[item])
	}
	return weights, targets
}

// anchor sets shift to what Shift would have to be for a user's trained history to give their stored factors.
func (p *FoldIn) anchor(f *Factors, user int32, shift []float32, scratch *model.Scratch) {
	trained, stored := model.StoredQuery(p.Trained, user), f.Users.Row(int(user))
	kernel.Scan(stored, p.Precision, shift)
	weights, targets := p.terms(f, trained.Ratings, scratch)
	excess := scratch.DirtyFloats(len(weights))
	kernel.ScanRows(stored, f.Items.Data, trained.Ratings.Index, excess)
	for j, fit := range excess {
		excess[j] = weights[j]*fit - targets[j]
	}
	kernel.AddRows(f.Items.Data, trained.Ratings.Index, excess, shift)
	if p.Pull != nil {
		p.Pull.add(-1, trained, shift, scratch)
	}
}

func (p *FoldIn) encode(arrays model.Arrays) {
	arrays["fold.precision"] = model.Array{Floats: p.Precision}
	arrays["fold.shift"] = model.Array{Floats: p.Shift}
	if p.Weights != nil {
		arrays["fold.weights"] = model.Array{Floats: p.Weights}
	}
	if p.Pull != nil {
		arrays["fold.activity"] = model.Array{Floats: p.Pull.Activity}
		arrays["fold.fewest"] = model.Array{Ints: []int32{int32(p.Pull.Fewest)}}
		arrays["fold.usual"] = model.Array{Floats: p.Pull.Usual}
		arrays.PutDense("fold.pull", p.Pull.Items)
	}
	if p.Trained != nil {
		arrays["fold.anchored"] = model.Array{Bytes: []byte{1}}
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
		p.Pull = &Pull{
			Activity: s.Floats("fold.activity", items.Cols), Items: s.Dense("fold.pull", items.Rows),
			Fewest: s.Int("fold.fewest", 0, math.MaxInt32), Usual: s.Floats("fold.usual", items.Cols),
		}
		s.Require(p.Pull.Items.Cols == items.Cols, "fold.pull", "its rank differs from the items'")
	}
	if s.Has("fold.anchored") {
		p.Trained = s.Data
	}
	return p
}

func negative(x float32) bool { return x < 0 }
