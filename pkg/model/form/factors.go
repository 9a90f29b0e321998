package form

import (
	"context"
	"sync"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// Factors scores an item as ItemBias[item] + Users[user]·Items[item]. A user's bias is a coordinate
// at which every item holds 1. The rank may be 0.
type Factors struct {
	Users, Items linalg.Dense
	ItemBias     []float32 // includes the global mean
	FoldIn       *FoldIn   // nil if the model cannot fold in
	// Projection, if set, stands in for Users and FoldIn: a user is the graded sum of their items.
	Projection *Grades

	// The first Bound builds the sketch, so a trainer that changes Items after a Job.Loss needs a new Factors.
	sketched sync.Once
	sketch   *linalg.Sketch
}

// Vector returns the user's factors: those stored, or else those that the history implies.
func (f *Factors) Vector(q model.Query, scratch *model.Scratch) []float32 {
	switch {
	case f.Projection != nil:
		history, user := f.Projection.History(q, scratch), scratch.Floats(f.Items.Cols)
		kernel.AddRows(f.Items.Data, history.Index, history.Value, user)
		return user
	case q.Changed && f.FoldIn != nil:
		return f.FoldIn.solve(f, q, scratch)
	case q.User < 0:
		return scratch.Floats(f.Items.Cols)
	}
	return f.Users.Row(int(q.User))
}

// FoldInUsers ends a fit by solving every user through FoldIn, so that a history scores the same
// stored as it does sent.
func (f *Factors) FoldInUsers(ctx context.Context, data *dataset.Dataset) error {
	const usersPerTask = 64
	parallel.ForWith(f.Users.Rows, usersPerTask, model.NewScratch, func(scratch *model.Scratch, lo, hi int) {
		for user := lo; user < hi && ctx.Err() == nil; user++ {
			copy(f.Users.Row(user), f.FoldIn.solve(f, model.StoredQuery(data, int32(user)), scratch))
			scratch.Reset()
		}
	})
	return ctx.Err()
}

// For implements model.Model.
func (f *Factors) For(q model.Query, scratch *model.Scratch) model.Scorer {
	return &factorScorer{f, f.Vector(q, scratch)}
}

type factorScorer struct {
	*Factors
	user []float32
}

func (s *factorScorer) Score(items []int32, out []float32) {
	if items == nil {
		kernel.Scan(s.user, s.Items.Data, out)
		kernel.Axpy(1, s.ItemBias, out)
		return
	}
	kernel.ScanRows(s.user, s.Items.Data, items, out)
	for j, item := range items {
		out[j] += s.ItemBias[item]
	}
}

// Bound implements model.Bounder.
func (s *factorScorer) Bound(out []float32) {
	s.sketched.Do(func() { s.sketch = linalg.NewSketch(s.Items) })
	if s.sketch == nil || !s.sketch.Bound(s.user, s.ItemBias, out) {
		s.Score(nil, out)
	}
}

// Encode implements model.Model.
func (f *Factors) Encode() (string, model.Arrays) {
	arrays := model.Arrays{"item_bias": {Floats: f.ItemBias}}
	arrays.PutDense("items", f.Items)
	if f.Projection != nil {
		f.Projection.encode(arrays)
		return factorsForm, arrays
	}
	arrays.PutDense("users", f.Users)
	if f.FoldIn != nil {
		f.FoldIn.encode(arrays)
	}
	return factorsForm, arrays
}

func decodeFactors(s *Stored) model.Model {
	items := s.Data.FittedItems()
	f := &Factors{Items: s.Dense("items", items), ItemBias: s.Floats("item_bias", items)}
	if !s.Has("users") {
		f.Projection = new(decodeGrades(s))
		return f
	}
	f.Users = s.Dense("users", s.Data.Users.Len())
	s.Require(f.Users.Cols == f.Items.Cols, "users", "its rank differs from the items'")
	f.FoldIn = decodeFoldIn(s, f.Items)
	return f
}
