// Package baseline fits the global mean plus shrunk user and item biases (Koren, 2010). It is the
// fallback of every rating model.
package baseline

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
)

// Spec describes the model to the catalog.
func Spec() model.Spec {
	return model.Spec{
		Name: model.Baseline, Summary: "the mean, plus a bias for each user and item",
		Kind: model.Rating, FoldsIn: true,
		New: func() model.Trainer { return &Options{} },
	}
}

// Options are the model's settings.
type Options struct {
	UserShrink float64 `json:"user_shrink" help:"Imagined average ratings that pull a user's bias to zero; 0 estimates it."`
	ItemShrink float64 `json:"item_shrink" help:"The same for an item's bias."`
}

// Plan implements model.Trainer.
func (o *Options) Plan(model.Budget) error {
	if o.UserShrink < 0 || o.ItemShrink < 0 {
		return errors.New("user_shrink and item_shrink cannot be negative")
	}
	return nil
}

const rounds = 10

// Fit implements model.Trainer. The biases are random effects: their variances and that of the
// noise are estimated from the data, and each shrink is a ratio of the two.
func (o *Options) Fit(_ context.Context, job model.Job) (model.Model, model.Choices, error) {
	ratings := job.Data.Ratings
	mean, _ := job.Data.Moments()
	users, items := newEffects(ratings.Rows(), o.UserShrink), newEffects(ratings.Cols, o.ItemShrink)
	for user := range ratings.Rows() {
		users.count[user] = float64(ratings.Row(user).Len())
	}
	for _, item := range ratings.Index {
		items.count[item]++
	}
	for round := range rounds {
		noise := residuals(ratings, mean, users, items)
		items.update(noise, round > 0)
		residuals(ratings, mean, users, items)
		users.update(noise, round > 0)
		job.Progress(round+1, rounds)
	}
	f := &form.Factors{
		Users:    linalg.NewDense(ratings.Rows(), 1),
		Items:    linalg.Dense{Rows: ratings.Cols, Cols: 1, Data: slices.Repeat([]float32{1}, ratings.Cols)},
		ItemBias: make([]float32, ratings.Cols),
		FoldIn:   &form.FoldIn{Precision: []float32{float32(users.shrink)}, Shift: []float32{0}},
	}
	for user, bias := range users.bias {
		f.Users.Data[user] = float32(bias)
	}
	for item, bias := range items.bias {
		f.ItemBias[item] = float32(mean + bias)
	}
	return f, model.Choices{"user_shrink": users.shrink, "item_shrink": items.shrink}, nil
}

// effects are the biases of one side.
type effects struct {
	bias, count, residual []float64
	shrink                float64
	fixed                 bool
}

func newEffects(n int, shrink float64) *effects {
	e := &effects{bias: make([]float64, n), count: make([]float64, n), residual: make([]float64, n), shrink: shrink, fixed: shrink > 0}
	if !e.fixed {
		e.shrink = 3
	}
	return e
}

// freedom is the number of parameters that the biases effectively spend.
func (e *effects) freedom() float64 {
	total := 0.0
	for _, n := range e.count {
		total += n / (n + e.shrink)
	}
	return total
}

func (e *effects) update(noise float64, estimate bool) {
	squares := 0.0
	for _, bias := range e.bias {
		squares += bias * bias
	}
	if estimate && !e.fixed && squares > 0 {
		e.shrink = math.Min(math.Max(noise*e.freedom()/squares, 0.1), 1000) // MacKay's fixed point
	}
	for i, n := range e.count {
		e.bias[i] = (e.residual[i] + n*e.bias[i]) / (n + e.shrink)
	}
}

// residuals sums each user's and item's errors, and returns the variance of the noise.
func residuals(ratings *dataset.Matrix, mean float64, users, items *effects) float64 {
	clear(items.residual)
	squares := 0.0
	for user := range ratings.Rows() {
		row, base, sum := ratings.Row(user), mean+users.bias[user], 0.0
		for j, item := range row.Index {
			miss := float64(row.Value[j]) - base - items.bias[item]
			sum += miss
			items.residual[item] += miss
			squares += miss * miss
		}
		users.residual[user] = sum
	}
	return squares / max(float64(ratings.Len())-users.freedom()-items.freedom(), 1)
}
