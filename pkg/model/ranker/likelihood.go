package ranker

import (
	"math"

	"github.com/usher-rec/usher/pkg/compute/kernel"
)

// The places of the parameters. A held-out like is taken to be one draw from the user's shortlist,
// with a chance in proportion to the candidate's score to the power exp(sharpness + trend·length).
const (
	levels         = 0 // one for each picker
	trends         = levels + mostPickers
	ratingSlope    = trends + mostPickers
	ratingOffset   = ratingSlope + 1
	power          = ratingOffset + 1
	sharePower     = power + 1
	sharpness      = sharePower + 1
	sharpnessTrend = sharpness + 1
	parameterCount = sharpnessTrend + 1
)

type parameters [parameterCount]float64

// width is parameterCount, rounded up to suit the kernels.
const width = 16

// likelihood returns minus the log likelihood of the lists' likes around f.
func (f *fit) likelihood(lists []shortlist) *quadratic {
	const longest = mostPickers * nominees
	var logits [longest]float64
	var chances [longest]float32
	var slopes, weighted [longest * width]float32
	var curvature [width * width]float32
	q := &quadratic{}
	for _, list := range lists {
		n, highest, total := len(list.candidates), f.logits(list, logits[:], slopes[:]), 0.0
		for at, logit := range logits[:n] {
			chances[at] = float32(math.Exp(logit - highest))
			total += float64(chances[at])
		}
		draws := list.weight * float64(list.likes)
		q.loss += draws * (highest + math.Log(total))

		// The gradient and the curvature both come from the slopes less their expected value.
		var expected [width]float32
		kernel.Gemm(kernel.Assign, 1, width, n, chances[:], n, 1, slopes[:], width, expected[:], width)
		clear(weighted[:n*width])
		for at, c := range list.candidates {
			centred := slopes[at*width:][:width]
			kernel.Axpy(float32(-1/total), expected[:], centred)
			kernel.Axpy(chances[at]*float32(draws/total), centred, weighted[at*width:][:width])
			if c.liked {
				q.loss -= list.weight * logits[at]
				for i := range q.gradient {
					q.gradient[i] -= list.weight * float64(centred[i])
				}
			}
		}
		kernel.Gemm(kernel.Add, width, width, n, weighted[:], 1, width, slopes[:], width, curvature[:], width)
	}
	for at := range q.curvature {
		q.curvature[at] = float64(curvature[at/parameterCount*width+at%parameterCount])
	}
	return q
}

// logits sets each candidate's logit, the exponent times the logarithm of the score that form.Ranker
// would give it, and its row of slopes to the logit's derivatives. It returns the highest logit.
func (f *fit) logits(list shortlist, logits []float64, slopes []float32) float64 {
	const softness = 0.02 // rounds off the pickers' sum near 0, below which it has no logarithm
	var weights [mostPickers]float64
	for p, picks := range f.picks {
		if picks {
			weights[p] = math.Exp(f.at[levels+p] + f.at[trends+p]*list.length)
		}
	}
	exponent, highest := math.Exp(f.at[sharpness]+f.at[sharpnessTrend]*list.length), math.Inf(-1)
	for at := range list.candidates {
		c, slope, sum := &list.candidates[at], (*[width]float32)(slopes[at*width:]), 0.0
		*slope = [width]float32{}
		for p, weight := range weights {
			sum += weight * float64(c.scores[p])
		}
		radius := math.Sqrt(sum*sum + softness*softness)
		score, bySum := sum+radius, exponent/radius
		for p, weight := range weights {
			slope[levels+p] = float32(bySum*weight) * c.scores[p]
			slope[trends+p] = slope[levels+p] * float32(list.length)
		}
		if f.rates {
			liking := 1 / (1 + math.Exp(-f.at[ratingOffset]-f.at[ratingSlope]*float64(c.rating)))
			score *= liking
			slope[ratingOffset] = float32(exponent * (1 - liking))
			slope[ratingSlope] = slope[ratingOffset] * c.rating
		}
		slope[power], slope[sharePower] = float32(exponent)*c.logCount, float32(exponent)*c.logShare
		logit := exponent * (math.Log(score) + f.at[power]*float64(c.logCount) + f.at[sharePower]*float64(c.logShare))
		slope[sharpness], slope[sharpnessTrend] = float32(logit), float32(logit*list.length)
		logits[at], highest = logit, max(highest, logit)
	}
	return highest
}
