// Package bayes is Bayesian matrix factorisation by Gibbs sampling (Salakhutdinov and Mnih, 2008).
// Each user's and item's prior mean is a linear function of its features, and each has a noise level
// of its own. The result is the posterior mean, kept as one pair of factors.
package bayes

import (
	"context"
	"errors"
	"fmt"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
)

// Name is the model's name in the catalog.
const Name = "bayes"

// Spec describes the model to the catalog.
func Spec() model.Spec {
	return model.Spec{
		Name: Name, Summary: "Bayesian matrix factorisation, with priors from who rated what and item tags",
		Kind: model.Rating, FoldsIn: true,
		New: func() model.Trainer { return &Options{} },
	}
}

// Options are the model's settings.
type Options struct {
	Rank     int `json:"rank" help:"Factors for each user and item, the bias included; 0 sizes it by the data."`
	Features int `json:"features" help:"Directions of who rated what, and of tags, that inform the priors; 0 sizes them by the rank."`
	Sweeps   int `json:"sweeps" help:"Gibbs sweeps in each of the two fits; 0 sizes them by the data."`
}

// mostColumns bounds the rank and the features, as the work is cubic in both.
const mostColumns = 512

// Plan implements model.Trainer.
func (o *Options) Plan(budget model.Budget) error {
	if min(o.Rank, o.Features, o.Sweeps) < 0 {
		return errors.New("rank, features and sweeps cannot be negative")
	}
	if max(o.Rank, o.Features) > mostColumns {
		return fmt.Errorf("rank and features cannot be above %d", mostColumns)
	}
	most := Options{Rank: 48, Features: 96, Sweeps: 60}
	if budget.Fast {
		most = Options{Rank: 16, Features: 16, Sweeps: 7}
	}
	if o.Rank == 0 {
		o.Rank = min(most.Rank, rankFor(budget))
	}
	if o.Features == 0 {
		o.Features = min(most.Features, 2*o.Rank)
	}
	if o.Sweeps == 0 {
		o.Sweeps = min(most.Sweeps, sweepsFor(budget.Data, o.Rank))
	}
	return nil
}

// rankFor gives sparse rows fewer factors, since they could not pin more down, and keeps the
// sampler's tables within a quarter of the memory.
func rankFor(budget model.Budget) int {
	const bytesPerFactor = 40 // over the draws, means, averages, features and their temporary copies
	rows := budget.Data.Users.Len() + budget.Data.FittedItems()
	rank := 16
	if perRow := budget.Data.Ratings.Len() / rows; perRow >= 50 {
		rank = 48
	} else if perRow >= 6 {
		rank = 32
	}
	for rank > 8 && int64(rows)*int64(rank)*bytesPerFactor > budget.Memory/4 {
		rank = max(rank-16, 8)
	}
	return rank
}

// sweepsFor spends a fixed amount of work, which is about a minute of one core, on each fit.
func sweepsFor(data *dataset.Dataset, rank int) int {
	const work, fewest = 60e9, 16
	rows, k := float64(data.Users.Len()+data.FittedItems()), float64(rank)
	sweep := float64(data.Ratings.Len())*(16+k*k/32) + rows*80*k
	return max(int(work/sweep), fewest)
}

// longestBurnIn is the most sweeps that a new chain runs before its results count.
const longestBurnIn = 12

// fitted is a result together with where its chain stopped, so that the next fit can go on from there.
type fitted struct {
	*form.Factors
	state state
}

// Fit implements model.Trainer.
func (o *Options) Fit(ctx context.Context, job model.Job) (model.Model, model.Choices, error) {
	c, err := newChain(ctx, job.Data, o.Rank, o.Features, job.Seed)
	if err != nil {
		return nil, nil, err
	}
	burnIn := min(o.Sweeps/2, longestBurnIn)
	if first, ok := job.First.(*fitted); ok {
		c.resume(first.state)
		burnIn = min(burnIn, 1)
	}
	var mean posterior
	for sweep := 1; sweep <= o.Sweeps; sweep++ {
		if err := c.sweep(ctx); err != nil {
			return nil, nil, err
		}
		if sweep > burnIn {
			mean.add(c)
			if job.Observe != nil {
				job.Observe(sweep, mean.factors(c), 0)
			}
		}
		job.Progress(sweep, o.Sweeps)
	}
	return &fitted{mean.factors(c), c.state()}, nil, nil
}
