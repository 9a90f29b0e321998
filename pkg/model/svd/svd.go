// Package svd holds two models built on the truncated singular value decomposition.
//
// Iterative SVD fills the unknown cells, truncates, puts the known ratings back, and repeats. With
// shrunk singular values it is Soft-Impute (Mazumder, Hastie and Tibshirani, 2010). PureSVD
// (Cremonesi, Koren and Turrin, 2010) truncates once with zeros in the unknown cells, and ranks.
package svd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/model"
)

// Spec describes iterative SVD to the catalog.
func Spec() model.Spec {
	return model.Spec{
		Name: "svd", Summary: "iterative SVD: fill the unknown ratings, truncate, and repeat",
		Kind: model.Rating, Needs: []string{model.Baseline}, FoldsIn: true,
		New: func() model.Trainer { return &Options{Fill: Baseline, Shrink: 0.6, Passes: 1} },
	}
}

// Options are the settings of iterative SVD.
type Options struct {
	Fill   Fill    `json:"fill" help:"First guess at an unknown rating: baseline, zero, user-mean, item-mean, user-median or item-median."`
	Rank   int     `json:"rank" help:"Singular values kept; 0 chooses on held-out rows."`
	Rounds int     `json:"rounds" help:"Rounds of truncating and restoring; 0 chooses on held-out rows."`
	Shrink float64 `json:"shrink" help:"Taken off each singular value, as a share of the largest that noise would give; 0 only truncates."`
	Passes int     `json:"passes" help:"Power iterations in each round; more come closer to the exact SVD."`
}

const (
	mostRank = 1024
	// Above this many ratings a search over ranks costs more than it is worth.
	searchableRatings = 3_000_000
	// A search over rounds ends at mostRounds, or after this many that gain less than a share of the error.
	mostRounds, patience, leastGain = 30, 3, 1e-4
)

func checkRank(rank int) error {
	if rank < 0 || rank > mostRank {
		return fmt.Errorf("rank must be from 0 to %d", mostRank)
	}
	return nil
}

// Plan implements model.Trainer.
func (o *Options) Plan(budget model.Budget) error {
	switch {
	case !slices.Contains(fills(), o.Fill):
		return fmt.Errorf("fill is %q: use one of %v", o.Fill, fills())
	case o.Rounds < 0:
		return errors.New("rounds cannot be negative")
	case !(o.Shrink >= 0 && o.Shrink <= 100):
		return errors.New("shrink must be from 0 to 100")
	case o.Passes < 1:
		return errors.New("passes must be at least 1")
	case budget.SkipsExtras():
		return model.Extra
	}
	if ratings := budget.Data.Ratings; o.Rank == 0 && (budget.Fast || ratings.Len() > searchableRatings) {
		o.Rank = affordedRank(ratings)
	}
	return checkRank(o.Rank)
}

// trial is the model after some rounds at one rank.
type trial struct {
	estimate     lowRank
	rank, rounds int
	loss         float64
}

// Fit implements model.Trainer.
func (o *Options) Fit(ctx context.Context, job model.Job) (model.Model, model.Choices, error) {
	p := newProblem(job, o)
	rank, rounds := o.Rank, o.Rounds
	if job.Finishing() {
		rank, rounds = int(job.Fixed["rank"]), int(job.Fixed["rounds"])
	}
	var best trial
	var err error
	if rank == 0 {
		best, err = p.searchRanks(ctx, job, rounds)
		rank, rounds = best.rank, best.rounds
	}
	if err == nil && (best.rank == 0 || job.Observe != nil) { // an observer sees the chosen rank alone
		best, err = p.try(ctx, job, rank, rounds)
	}
	if err != nil {
		return nil, nil, err
	}
	f := p.factors(best.estimate)
	if f.FoldIn, err = p.foldIn(ctx, f); err == nil && o.Shrink > 0 {
		err = f.FoldInUsers(ctx, job.Data) // the rounds stop long before users with few ratings settle
	}
	if err != nil {
		return nil, nil, err
	}
	return f, model.Choices{"rank": float64(best.rank), "rounds": float64(best.rounds)}, nil
}

// searchRanks halves the rank for as long as that helps.
func (p *problem) searchRanks(ctx context.Context, job model.Job, rounds int) (trial, error) {
	job.Observe = nil
	best := trial{loss: math.Inf(1)}
	for rank := affordedRank(p.byUser); rank > 0; rank /= 2 {
		t, err := p.try(ctx, job, rank, rounds)
		if err != nil || best.rank > 0 && t.loss >= best.loss {
			return best, err
		}
		best = t
		job.Progress = func(int, int) {} // the bar is full, and the lower ranks are quick
	}
	return best, nil
}

// try runs so many rounds or, given none, keeps the round that is best on the held-out rows.
func (p *problem) try(ctx context.Context, job model.Job, rank, rounds int) (trial, error) {
	choosing, limit := rounds == 0, rounds
	if choosing {
		limit = mostRounds
	}
	defer job.Progress(limit, limit)
	it := p.start(rank, job.Seed)
	var best trial
	for round := 1; round <= limit && (!choosing || round <= best.rounds+patience); round++ {
		if err := it.round(ctx); err != nil {
			return trial{}, err
		}
		t := trial{estimate: it.estimate, rank: it.rank, rounds: round}
		if job.Observe != nil {
			job.Observe(round, p.factors(t.estimate), 0)
		}
		if !job.Finishing() && (choosing || round == limit) {
			t.loss = job.Loss(p.factors(t.estimate))
		}
		if !choosing || round == 1 || t.loss <= best.loss*(1-leastGain) {
			best = t
		}
		job.Progress(round, limit)
	}
	return best, ctx.Err()
}
