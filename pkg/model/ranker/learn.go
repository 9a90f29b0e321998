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

// The places of the parameters. A held-out like is taken to be one draw from the user's shortlist,
// with a chance in proportion to the candidate's score to the power exp(sharpness + trend·length).
const (
	levels         = 0 // one for each picker
	trends         = levels + mostPickers
	ratingSlope    = trends + mostPickers
	ratingOffset   = ratingSlope + 1
	power          = ratingOffset + 1
	sharpness      = power + 1
	sharpnessTrend = sharpness + 1
	parameterCount = sharpnessTrend + 1
)

type parameters [parameterCount]float64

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

// quadratic is a loss with its gradient and expected curvature, of which the upper triangle is kept.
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

// addOuter adds weight·v·vᵀ to the curvature.
func (q *quadratic) addOuter(weight float64, v *parameters) {
	for i, a := range v {
		if a *= weight; a != 0 {
			row := q.curvature[i*parameterCount:][:parameterCount]
			for j := i; j < parameterCount; j++ {
				row[j] += a * v[j]
			}
		}
	}
}

// posterior returns minus the log posterior around f.
func (e *examples) posterior(f fit) *quadratic {
	total := &quadratic{}
	for _, part := range parallel.Map(len(e.lists), 64, func(lo, hi int) *quadratic {
		part := &quadratic{}
		for _, list := range e.lists[lo:hi] {
			part.addList(&f, list)
		}
		return part
	}) {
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

// addList adds minus the log likelihood of one shortlist's likes.
func (q *quadratic) addList(f *fit, list shortlist) {
	var weights [mostPickers]float64
	for p, picks := range f.picks {
		if picks {
			weights[p] = math.Exp(f.at[levels+p] + f.at[trends+p]*list.length)
		}
	}
	exponent := math.Exp(f.at[sharpness] + f.at[sharpnessTrend]*list.length)

	var logits, chances [mostPickers * nominees]float64
	var slopes [mostPickers * nominees]parameters
	for at, c := range list.candidates {
		logits[at] = f.logit(c, &weights, exponent, list.length, &slopes[at])
	}
	n := len(list.candidates)
	highest, total := floats.Max(logits[:n]), 0.0
	for at, logit := range logits[:n] {
		chances[at] = math.Exp(logit - highest)
		total += chances[at]
	}

	draws := list.weight * float64(list.likes)
	var expected parameters
	for at, c := range list.candidates {
		chance := chances[at] / total
		floats.AddScaled(expected[:], chance, slopes[at][:])
		q.addOuter(draws*chance, &slopes[at])
		if c.liked {
			q.loss -= list.weight * logits[at]
			floats.AddScaled(q.gradient[:], -list.weight, slopes[at][:])
		}
	}
	q.loss += draws * (highest + math.Log(total))
	floats.AddScaled(q.gradient[:], draws, expected[:])
	q.addOuter(-draws, &expected)
}

// logit returns exponent times the logarithm of the score that form.Ranker would give a candidate, and
// sets slopes to its derivatives.
func (f *fit) logit(c candidate, weights *[mostPickers]float64, exponent, length float64, slopes *parameters) float64 {
	const softness = 0.02 // rounds off the sum near 0, below which it has no logarithm
	sum := 0.0
	for p, weight := range weights {
		sum += weight * float64(c.scores[p])
	}
	radius := math.Sqrt(sum*sum + softness*softness)
	for p, weight := range weights {
		slopes[levels+p] = exponent * weight * float64(c.scores[p]) / radius
		slopes[trends+p] = slopes[levels+p] * length
	}
	score := sum + radius
	if f.rates {
		liking := 1 / (1 + math.Exp(-f.at[ratingOffset]-f.at[ratingSlope]*float64(c.rating)))
		score *= liking
		slopes[ratingOffset] = exponent * (1 - liking)
		slopes[ratingSlope] = slopes[ratingOffset] * float64(c.rating)
	}
	slopes[power] = exponent * float64(c.logCount)
	logit := exponent * (math.Log(score) + f.at[power]*float64(c.logCount))
	slopes[sharpness], slopes[sharpnessTrend] = logit, logit*length
	return logit
}

// choices states a fit in the members' own units.
func (e *examples) choices(f fit) model.Choices {
	choices := model.Choices{countPower: f.at[power]}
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
