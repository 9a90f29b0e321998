package form

import (
	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/model"
)

// FoldIn finds the factors x of a user from their history, as the ridge regression
// (Precision + Σ w·v·vᵀ)·x = Shift + Σ t·v over the history's item factors v. For a rating, w is 1
// and t is the rating less the item's bias.
type FoldIn struct {
	Precision []float32 // rank × rank
	Shift     []float32 // the precision times the prior mean
	// Confidence, if set, gives w and t for ratings and events alike.
	Confidence *Confidence
}

func (p *FoldIn) solve(f *Factors, q model.Query, scratch *model.Scratch) []float32 {
	system := &scratch.Normal
	system.Reset(p.Precision, p.Shift)
	if p.Confidence != nil {
		p.Confidence.add(system, f.Items, q, scratch)
	} else {
		weights, targets := scratch.DirtyFloats(q.Ratings.Len()), scratch.DirtyFloats(q.Ratings.Len())
		for j, item := range q.Ratings.Index {
			weights[j], targets[j] = 1, q.Ratings.Value[j]-f.ItemBias[item]
		}
		system.Add(f.Items, q.Ratings.Index, weights, targets)
	}
	user := scratch.Floats(f.Items.Cols)
	system.Solve(nil, user) // a singular system leaves the user at zero
	return user
}

func (p *FoldIn) encode(arrays model.Arrays) {
	arrays["fold.precision"] = model.Array{Floats: p.Precision}
	arrays["fold.shift"] = model.Array{Floats: p.Shift}
	if p.Confidence != nil {
		p.Confidence.encode(arrays)
	}
}

func decodeFoldIn(s *Stored, items linalg.Dense) *FoldIn {
	if !s.Has("fold.precision") {
		return nil
	}
	return &FoldIn{
		Precision:  s.Floats("fold.precision", items.Cols*items.Cols),
		Shift:      s.Floats("fold.shift", items.Cols),
		Confidence: decodeConfidence(s),
	}
}
