// Package ials factorises implicit feedback by alternating least squares (Hu, Koren and Volinsky,
// 2008), with an L2 that grows with a row's count (Rendle, Krichene, Zhang and Koren, 2022).
package ials

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
)

// Name is the model's name in the catalog.
const Name = "ials"

// Spec describes the model to the catalog.
func Spec() model.Spec {
	return model.Spec{
		Name: Name, Summary: "factors of who picked what, by implicit alternating least squares",
		Kind: model.Ranking, FoldsIn: true,
		New: func() model.Trainer { return &Options{Alpha: 2, L2: 20, RowL2: 0.07, Grading: 0.6} },
	}
}

// Options are the model's settings.
type Options struct {
	Factors int     `json:"factors" help:"Factors for each user and item; 0 sizes them by the data."`
	Epochs  int     `json:"epochs" help:"Passes over the users and the items; 0 sizes them by the data."`
	Alpha   float64 `json:"alpha" help:"Extra weight of an average rating or event over an unseen item."`
	L2      float64 `json:"l2" help:"L2 penalty on each user's and item's factors."`
	RowL2   float64 `json:"row_l2" help:"Further L2 penalty for each of their ratings and events."`
	Grading float64 `json:"grading" help:"Rise in a row's weight for each standard deviation of its rating or log count."`
}

// Plan implements model.Trainer.
func (o *Options) Plan(budget model.Budget) error {
	switch {
	case o.Factors < 0 || o.Factors > model.MaxRank:
		return fmt.Errorf("factors must be from 0 to %d", model.MaxRank)
	case !(o.L2 > 0):
		return errors.New("l2 must be above 0")
	case o.Epochs < 0 || !(o.Alpha >= 0 && o.RowL2 >= 0 && o.Grading >= 0):
		return errors.New("epochs, alpha, row_l2 and grading cannot be negative")
	}
	if budget.SkipsExtras() {
		return model.Extra
	}
	if o.Factors == 0 {
		o.Factors = defaultFactors(budget)
	}
	if o.Epochs == 0 {
		const rowVisits = 100_000_000
		o.Epochs = min(max(rowVisits/max(budget.Data.Len(), 1), 4), 8)
	}
	return nil
}

// defaultFactors halves 64 while the tables would be large, or the factors many for the users or items.
func defaultFactors(budget model.Budget) int {
	users, items := budget.Data.Users.Len(), budget.Data.FittedItems()
	factors, mostFloats := 64, min(32<<20, budget.Memory/64)
	for factors > 8 && (int64(factors)*int64(users+items) > mostFloats || 4*factors > min(users, items)) {
		factors /= 2
	}
	return factors
}

// Fit implements model.Trainer.
func (o *Options) Fit(ctx context.Context, job model.Job) (model.Model, model.Choices, error) {
	confidence := &form.Confidence{
		Grades: form.NewGrades(job.Data, o.Grading), Alpha: float32(o.Alpha), Ridge: float32(o.RowL2),
	}
	byUser := confidence.Grades.Matrix(job.Data)
	byItem := byUser.Transpose()
	f, epochs := o.start(job)
	for epoch := range epochs {
		improve(ctx, f.Users, f.Items, byUser, o.precision(f.Items), confidence)
		improve(ctx, f.Items, f.Users, byItem, o.precision(f.Users), confidence)
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		job.Progress(epoch+1, epochs)
	}
	f.FoldIn = &form.FoldIn{Precision: o.precision(f.Items), Shift: make([]float32, o.Factors), Confidence: confidence}
	// Users end on an exact solve, so that a history scores the same stored as it does sent.
	return f, nil, f.FoldInUsers(ctx, job.Data)
}

// start returns the factors to begin from, and the epochs that they need.
func (o *Options) start(job model.Job) (*form.Factors, int) {
	f := &form.Factors{
		Users:    linalg.NewDense(job.Data.Ratings.Rows(), o.Factors),
		Items:    linalg.RandomDense(job.Data.FittedItems(), o.Factors, job.Seed),
		ItemBias: make([]float32, job.Data.FittedItems()),
	}
	if first, warm := job.First.(*form.Factors); warm {
		copy(f.Users.Data, first.Users.Data)
		copy(f.Items.Data, first.Items.Data)
		return f, (o.Epochs + 3) / 4
	}
	f.Items.ScaleColumns(slices.Repeat([]float32{float32(1 / math.Sqrt(float64(o.Factors)))}, o.Factors))
	return f, o.Epochs
}

// precision returns the part of the normal equations that all rows share: otherᵀ·other + L2·I.
func (o *Options) precision(other linalg.Dense) []float32 {
	gram := linalg.Gram(other).Data
	for i := range other.Cols {
		gram[i*other.Cols+i] += float32(o.L2)
	}
	return gram
}
