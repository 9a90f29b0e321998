package ease

import (
	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model/cooccur"
)

const rowsPerChunk = 64

// allEntries returns square weights as a sparse matrix that shares their memory.
func allEntries(weights linalg.Dense) *dataset.Matrix {
	n := weights.Rows
	m := &dataset.Matrix{Cols: n, Starts: make([]int64, n+1), Index: make([]int32, n*n), Value: weights.Data}
	for i := range n {
		m.Starts[i+1], m.Index[i] = int64((i+1)*n), int32(i)
	}
	parallel.For(n-1, rowsPerChunk, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			copy(m.Row(i+1).Index, m.Index[:n])
		}
	})
	return m
}

// takeStrongest moves the keep largest entries of each row out of weights, leaving zeros.
func takeStrongest(weights linalg.Dense, keep int) *dataset.Matrix {
	rows := make([]dataset.Row, weights.Rows)
	newStrongest := func() *cooccur.Strongest { return cooccur.NewStrongest(keep) }
	parallel.ForWith(len(rows), rowsPerChunk, newStrongest, func(strongest *cooccur.Strongest, lo, hi int) {
		for i := lo; i < hi; i++ {
			for j, weight := range weights.Row(i) {
				strongest.Offer(int32(j), weight)
			}
			rows[i] = strongest.Take()
			for _, j := range rows[i].Index {
				weights.Row(i)[j] = 0
			}
		}
	})
	return cooccur.Square(rows)
}

// summarise approximates weights by sources·targets, through subspace iteration. A row's error counts
// by its support, since that is how often a history will hold it.
func summarise(weights linalg.Dense, support []float32, rank int, seed uint64) (sources, targets linalg.Dense) {
	const rounds = 2
	targets = linalg.RandomDense(weights.Cols, rank, seed)
	for range rounds {
		sources = linalg.Mul(weights, targets)
		for at := range sources.Data {
			sources.Data[at] *= support[at/rank]
		}
		targets = linalg.Orthonormalize(linalg.TransposeMul(weights, sources))
	}
	return linalg.Mul(weights, targets), targets.Transpose()
}
