package optim

import (
	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
)

// round is the state of one outer round of variance reduction.
type round struct {
	open    bool
	anchor  []float32
	full    []float32 // the gradient at the anchor, summed over all samples
	samples []float64 // how many samples that sum holds, by row
	// A row keeps its value over many steps, so it joins the sum of iterates only when it changes.
	sum     []float32
	settled []int32 // how many iterates the sum holds, by row
	steps   int32
}

// StartRound fixes the anchor at X, returns it, and zeroes the moments. Give the gradient at the
// anchor of every batch to AddFull, then take the round's steps, and then call EndRound.
func (o *Optimizer) StartRound() (anchor linalg.Dense) {
	r, size := &o.round, len(o.X.Data)
	*r = round{
		open: true, anchor: append(r.anchor[:0], o.X.Data...),
		full: zeros(r.full, size), samples: zeros(r.samples, o.X.Rows),
		sum: zeros(r.sum, size), settled: zeros(r.settled, o.X.Rows),
	}
	clear(o.first)
	clear(o.second)
	clear(o.steps)
	return linalg.Dense{Rows: o.X.Rows, Cols: o.X.Cols, Data: r.anchor}
}

func zeros[T any](buffer []T, n int) []T { return append(buffer[:0], make([]T, n)...) }

// AddFull adds a batch's gradient at the anchor to the full gradient.
func (o *Optimizer) AddFull(g Gradient) {
	ones := o.scratch(len(g.Rows))
	for j, row := range g.Rows {
		ones[j] = 1
		o.round.samples[row] += float64(g.Samples[j])
	}
	kernel.AxpyRows(o.X.Cols, ones, kernel.Rows{Data: g.Data}, kernel.Rows{Data: o.round.full, Index: g.Rows})
}

// addShare adds to each row of g its samples' share of the full gradient. The shares of all samples
// sum to the whole, which keeps the estimate unbiased without touching any other row.
func (o *Optimizer) addShare(g Gradient) {
	shares := o.scratch(len(g.Rows))
	for j, row := range g.Rows {
		shares[j] = g.Samples[j] / float32(o.round.samples[row])
	}
	kernel.AxpyRows(o.X.Cols, shares, kernel.Rows{Data: o.round.full, Index: g.Rows}, kernel.Rows{Data: g.Data})
}

// settle brings the given rows of the sum of iterates up to date.
func (o *Optimizer) settle(rows []int32) {
	r, held := &o.round, o.scratch(len(rows))
	for j, row := range rows {
		held[j], r.settled[row] = float32(r.steps-r.settled[row]), r.steps
	}
	kernel.AxpyRows(o.X.Cols, held, kernel.Rows{Data: o.X.Data, Index: rows}, kernel.Rows{Data: r.sum, Index: rows})
}

// EndRound sets X to the mean of its values after each of the round's steps.
func (o *Optimizer) EndRound() {
	r := &o.round
	r.open = false
	for row, settled := range r.settled {
		if settled == 0 {
			continue // it has had one value throughout
		}
		x := o.X.Row(row)
		for k, sum := range r.sum[row*len(x):][:len(x)] {
			x[k] = (sum + float32(r.steps-settled)*x[k]) / float32(r.steps)
		}
	}
}
