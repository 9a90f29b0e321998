package deepcf

import (
	"math"
	"math/rand/v2"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/compute/optim"
)

// embedding is the users' or the items' vectors of one network, in training.
type embedding struct {
	*optim.Optimizer
	penalty []float32 // each of a row's ratings' share of its L2 penalty
	slotOf  []int32
	weights []float32
}

const startDeviation = 0.03

// newEmbedding trains table in place. Counts holds each row's number of ratings. A row of zeros is
// given a random start if it has any, and otherwise stays zero.
func newEmbedding(o *Options, table linalg.Dense, counts []int32, random *rand.Rand) *embedding {
	e := &embedding{penalty: make([]float32, table.Rows), slotOf: make([]int32, table.Rows)}
	pace := make([]float32, table.Rows)
	for r, count := range counts {
		if count == 0 {
			continue
		}
		e.penalty[r] = float32(o.L2 + o.Shrink/float64(count))
		// A row steps once for each of its ratings, so a rare one needs longer steps to keep up.
		pace[r] = float32(10 / math.Sqrt(float64(count)+10))
		if o.Optimizer == optim.SVRG {
			pace[r] = min(pace[r], 1/(float32(o.Rate)*e.penalty[r])) // or the penalty alone would overshoot zero
		}
		if row := table.Row(r); kernel.Dot(row, row) == 0 {
			addNoise(row, startDeviation, random)
		}
	}
	e.Optimizer = optim.New(o.Optimizer, table, pace)
	return e
}

// step adds the penalty to the gradient and takes a step. The penalty's gradient is exact, so it
// needs no variance reduction.
func (e *embedding) step(g optim.Gradient, rate float32) {
	e.weights = e.weights[:0]
	for j, row := range g.Rows {
		e.weights = append(e.weights, g.Samples[j]*e.penalty[row])
	}
	kernel.AxpyRows(e.X.Cols, e.weights, kernel.Rows{Data: e.X.Data, Index: g.Rows}, kernel.Rows{Data: g.Data})
	e.Step(g, rate)
}
