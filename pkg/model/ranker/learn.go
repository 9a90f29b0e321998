package ranker

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/model"
)

// prior returns the mean and precision of the normal prior. With few held-out likes, or none, it decides.
func (e *examples) prior() (mean, precision parameters) {
	for p := range mostPickers {
		precision[levels+p], precision[trends+p] = 0.6, 6
	}
	for p, name := range e.pickers {
		if name == model.Popular || name == model.Similar {
			mean[levels+p] = -1
		}
	}
	mean[ratingSlope], precision[ratingSlope] = 1, 1
	mean[ratingOffset], precision[ratingOffset] = 1.5, 4
	mean[power], precision[power] = -0.15, 20
	precision[sharePower] = 4
	precision[sharpness], precision[sharpnessTrend] = 2, 2
	return mean, precision
}

// fit is a set of members with their parameters.
type fit struct {
	picks [mostPickers]bool
	rates bool
	at    parameters
	loss  float64 // minus the log posterior
}

// learn fits all the members, and then drops each that adds less than leastGain a like to the log
// likelihood, the slowest to serve first. Popularity costs nothing, and always stays.
func (e *examples) learn(ctx context.Context, leastGain float64) fit {
	best := fit{rates: e.rater != ""}
	best.at, _ = e.prior()
	for p := range e.pickers {
		best.picks[p] = true
	}
	best = e.optimise(ctx, best)

	likes := 0
	for _, list := range e.lists {
		likes += list.likes
	}
	if likes < fewLikes {
		return best
	}
	for _, name := range []string{model.Similar, "ials", "ease"} {
		p := slices.Index(e.pickers, name)
		if p < 0 {
			continue
		}
		without := best
		without.picks[p] = false
		if without = e.optimise(ctx, without); without.loss-best.loss < leastGain*float64(likes) {
			best = without
		}
	}
	return best
}

// fewLikes is the number of held-out likes on shortlists below which no member is judged useless.
const fewLikes = 200

// optimise finds the posterior's mode by Fisher scoring, halving a step that does not improve it.
func (e *examples) optimise(ctx context.Context, f fit) fit {
	const mostPasses, tolerance = 30, 0.05
	here := e.posterior(f)
	step := here.step()
	for pass := 0; pass < mostPasses && ctx.Err() == nil && floats.Dot(step[:], here.gradient[:]) > tolerance; pass++ {
		trial := f
		floats.Sub(trial.at[:], step[:])
		if there := e.posterior(trial); there.loss < here.loss {
			f, here, step = trial, there, there.step()
		} else {
			floats.Scale(0.5, step[:])
		}
	}
	f.loss = here.loss
	return f
}

// quadratic is a loss with its gradient and expected curvature.
type quadratic struct {
	loss      float64
	gradient  parameters
	curvature [parameterCount * parameterCount]float64
}

// step returns what to subtract from the parameters to reach the minimum, or as far toward it as the
// approximation can be trusted.
func (q *quadratic) step() (step parameters) {
	var cholesky mat.Cholesky
	if !cholesky.Factorize(mat.NewSymDense(parameterCount, q.curvature[:])) ||
		cholesky.SolveVecTo(mat.NewVecDense(parameterCount, step[:]), mat.NewVecDense(parameterCount, q.gradient[:])) != nil {
		return parameters{}
	}
	floats.Scale(1/max(floats.Norm(step[:], math.Inf(1)), 1), step[:])
	return step
}

// posterior returns minus the log posterior around f.
func (e *examples) posterior(f fit) *quadratic {
	total := &quadratic{}
	for _, part := range parallel.Map(len(e.lists), 64, func(lo, hi int) *quadratic { return f.likelihood(e.lists[lo:hi]) }) {
		total.loss += part.loss
		floats.Add(total.gradient[:], part.gradient[:])
		floats.Add(total.curvature[:], part.curvature[:])
	}
	mean, precision := e.prior()
	for i, value := range f.at {
		total.loss += precision[i] * (value - mean[i]) * (value - mean[i]) / 2
		total.gradient[i] += precision[i] * (value - mean[i])
		total.curvature[i*parameterCount+i] += precision[i]
	}
	return total
}

// choices states a fit in the members' own units.
func (e *examples) choices(f fit) model.Choices {
	choices := model.Choices{countPower: f.at[power], likedPower: f.at[sharePower]}
	for p, name := range e.pickers {
		if f.picks[p] {
			choices[name], choices[name+trendSuffix] = math.Exp(f.at[levels+p])/e.units[p], f.at[trends+p]
		}
	}
	if f.rates {
		choices[e.rater], choices[likingOffset] = f.at[ratingSlope]/e.deviation, f.at[ratingOffset]
	}
	return choices
}
