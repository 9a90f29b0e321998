// Package similar finds each item's nearest neighbours by who picked them: a cosine (Deshpande and
// Karypis, 2004), shrunk by support, that leans toward the better-known of two neighbours.
package similar

import (
	"context"
	"errors"

	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/cooccur"
	"github.com/usher-rec/usher/pkg/model/form"
)

// Spec describes the model to the catalog.
func Spec() model.Spec {
	return model.Spec{
		Name: model.Similar, Summary: "each item's nearest neighbours, by who picked them",
		Kind: model.Similarity, FoldsIn: true,
		New: func() model.Trainer { return &Options{Shrink: 5, Discount: 0.35, Damping: 0.5, Grading: 0.4} },
	}
}

// Options are the model's settings.
type Options struct {
	Neighbours int     `json:"neighbours" help:"Neighbours kept for each item; 0 sizes them by the number of items."`
	Sample     int     `json:"sample" help:"A longer history stands for its items through a sample of about this many; 0 sizes it by the data."`
	Shrink     float64 `json:"shrink" help:"Imagined users of each item who picked nothing else."`
	Discount   float64 `json:"discount" help:"Power of a neighbour's popularity that divides its score: 0.5 is the cosine, 0 ignores it."`
	Damping    float64 `json:"damping" help:"A user with n rows counts in proportion to n to the minus this power."`
	Grading    float64 `json:"grading" help:"Rise in a row's weight for each standard deviation of its rating or log count."`
}

// Plan implements model.Trainer.
func (o *Options) Plan(budget model.Budget) error {
	if o.Neighbours < 0 || o.Sample < 0 || !(o.Shrink >= 0 && o.Grading >= 0) {
		return errors.New("neighbours, sample, shrink and grading cannot be negative")
	}
	if !(o.Discount >= 0 && o.Discount <= 1 && o.Damping >= 0 && o.Damping <= 1) {
		return errors.New("discount and damping must be from 0 to 1")
	}
	if o.Neighbours == 0 {
		const storedEntries = 8 << 20
		o.Neighbours = min(max(storedEntries/max(budget.Data.FittedItems(), 1), 12), 100)
	}
	if o.Sample == 0 {
		o.Sample = 256
		if budget.Fast {
			o.Sample = 64
		}
	}
	return nil
}

// Fit implements model.Trainer.
func (o *Options) Fit(ctx context.Context, job model.Job) (model.Model, model.Choices, error) {
	grades := form.NewGrades(job.Data, o.Grading)
	byUser := grades.Matrix(job.Data)
	cooccur.Damp(byUser, o.Damping)
	search := cooccur.Search{Keep: o.Neighbours, Sample: o.Sample, Shrink: o.Shrink, Discount: o.Discount, Seed: job.Seed}
	neighbours := cooccur.Nearest(ctx, byUser, search)
	job.Progress(1, 1)
	return &form.Similarity{Grades: grades, Neighbours: neighbours}, nil, ctx.Err()
}
