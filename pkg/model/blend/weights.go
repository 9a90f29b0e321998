package blend

import (
	"gonum.org/v1/gonum/mat"

	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
)

// prior is what a term's weight is believed to be before any held-out row is seen.
type prior struct {
	name         string
	mean, spread float64
}

func priors() [len(form.Terms{})]prior {
	return [...]prior{
		form.OffsetTerm:     {"offset", 0, 0.01},
		form.SlopeTerm:      {"slope", 0, 0.03},
		form.CurveTerm:      {"curve", 0, 0.03},
		form.TasteTerm:      {"taste", 0, 0.15},
		form.NeighboursTerm: {"neighbours", 0.7, 0.3},
	}
}

// chooseWeights regresses the base's errors on the terms, over the tuning rows that the stack would be
// asked for. With few rows the weights stay near their priors.
func chooseWeights(stack *form.Stack, data, tuning *dataset.Dataset) model.Choices {
	raters := data.Ratings.ColumnCounts()
	held := tuning.Ratings.Filter(func(e dataset.Entry) bool { return raters[e.Item] > 0 && data.Ratings.Row(int(e.User)).Len() > 0 })
	base, terms := make([]float32, held.Len()), make([]form.Terms, held.Len())
	parallel.ForWith(held.Rows(), 256, model.NewScratch, func(scratch *model.Scratch, lo, hi int) {
		for user := lo; user < hi; user++ {
			if from, to := held.Starts[user], held.Starts[user+1]; to > from {
				scratch.Reset()
				stack.Explain(model.StoredQuery(data, int32(user)), scratch, held.Index[from:to], base[from:to], terms[from:to])
			}
		}
	})

	// The errors have a variance near 1 or below, so weighing each row by 1 errs toward the priors.
	const n = len(form.Terms{})
	system, target := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	for k, prior := range priors() {
		system.SetSym(k, k, 1/(prior.spread*prior.spread))
		target.SetVec(k, prior.mean*system.At(k, k))
	}
	row := mat.NewVecDense(n, nil)
	for at, rating := range held.Value {
		for k, term := range terms[at] {
			row.SetVec(k, float64(term))
		}
		system.SymRankOne(system, 1, row)
		target.AddScaledVec(target, float64((rating-data.Scale.Clip(base[at]))/stack.Deviation), row)
	}
	var weights mat.VecDense
	_ = weights.SolveVec(system, target) // the priors keep the system well conditioned
	choices := model.Choices{}
	for k, prior := range priors() {
		choices[prior.name] = weights.AtVec(k)
	}
	return choices
}
