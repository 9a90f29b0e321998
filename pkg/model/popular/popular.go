// Package popular ranks items alike for everyone, by how many users liked them.
package popular

import (
	"context"

	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
)

// Spec describes the model to the catalog.
func Spec() model.Spec {
	return model.Spec{
		Name: model.Popular, Summary: "the items that most users liked",
		Kind: model.Ranking, FoldsIn: true,
		New: func() model.Trainer { return &Options{} },
	}
}

// Options are the model's settings. It has none.
type Options struct{}

// Plan implements model.Trainer.
func (*Options) Plan(model.Budget) error { return nil }

// Fit implements model.Trainer.
func (*Options) Fit(ctx context.Context, job model.Job) (model.Model, model.Choices, error) {
	likes := make([]float64, job.Data.FittedItems())
	for e := range job.Data.Likes {
		likes[e.Item]++
	}
	job.Progress(1, 1)
	return sameForAll(job.Data, likes), nil, ctx.Err()
}

// sameForAll returns the model that gives every user the same scores.
func sameForAll(data *dataset.Dataset, scores []float64) *form.Factors {
	f := &form.Factors{
		Users:    linalg.NewDense(data.Ratings.Rows(), 0),
		Items:    linalg.NewDense(len(scores), 0),
		ItemBias: make([]float32, len(scores)),
	}
	for item, score := range scores {
		f.ItemBias[item] = float32(score)
	}
	return f
}
