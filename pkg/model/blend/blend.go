// Package blend corrects the ratings of bayes: by its errors on like items that the user rated (Bell
// and Koren, 2007), and by a few terms that calibrate it and lean it toward the baseline. Their
// weights come from held-out rows.
package blend

import (
	"cmp"
	"context"
	"errors"

	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
)

// Name is the model's name in the catalog.
const Name = "blend"

// Spec describes the model to the catalog.
func Spec() model.Spec {
	return model.Spec{
		Name: Name, Summary: "bayes, corrected by its errors on like items and calibrated on held-out rows",
		Kind: model.Rating, Needs: []string{model.Baseline, form.StackBase}, FoldsIn: true,
		New: func() model.Trainer { return &Options{Shrink: 8, Doubt: 0.05} },
	}
}

// Options are the model's settings.
type Options struct {
	Neighbours int     `json:"neighbours" help:"Like items kept for each item; 0 sizes them by the number of items."`
	Sample     int     `json:"sample" help:"In finding them, a longer history counts through a sample of this many; 0 sizes it by the data."`
	Shrink     float64 `json:"shrink" help:"Imagined users of each item who rated nothing else."`
	Doubt      float64 `json:"doubt" help:"Imagined likeness to an item on which bayes was right."`
}

// Plan implements model.Trainer.
func (o *Options) Plan(budget model.Budget) error {
	if o.Neighbours < 0 || o.Sample < 0 || !(o.Shrink >= 0) {
		return errors.New("neighbours, sample and shrink cannot be negative")
	}
	if !(o.Doubt >= 1e-6 && o.Doubt <= 1e6) {
		return errors.New("doubt must be from 1e-6 to 1e6")
	}
	if budget.SkipsExtras() {
		return model.Extra
	}
	const storedEntries, pairs = 4 << 20, 2 << 30
	o.Neighbours = cmp.Or(o.Neighbours, min(max(storedEntries/budget.Data.FittedItems(), 4), 24))
	o.Sample = cmp.Or(o.Sample, min(max(pairs/max(budget.Data.Ratings.Len(), 1), 256), 1024))
	return nil
}

// Fit implements model.Trainer.
func (o *Options) Fit(ctx context.Context, job model.Job) (model.Model, model.Choices, error) {
	mean, deviation := job.Data.Moments()
	stack := &form.Stack{
		Base: job.Members[form.StackBase], Baseline: job.Members[model.Baseline],
		Mean: float32(mean), Deviation: cmp.Or(float32(deviation), 1), Doubt: float32(o.Doubt),
	}
	stack.Neighbours = o.likeItems(ctx, job, stack.Deviation)
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	choices := job.Fixed
	if !job.Finishing() {
		choices = chooseWeights(stack, job.Data, job.Tuning)
	}
	for k, prior := range priors() {
		stack.Weights[k] = float32(choices[prior.name])
	}
	job.Progress(1, 1)
	return stack, choices, nil
}
