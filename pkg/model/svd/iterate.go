package svd

import (
	"context"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/dataset"
)

// lowRank is the matrix left·rightᵀ.
type lowRank struct{ left, right linalg.Dense }

// filled is a guess with the known cells put back. It is never built: it is the guess plus the sparse
// matrix of the guess's errors.
type filled struct {
	known *dataset.Matrix
	guess lowRank
}

// Rows implements linalg.Operator.
func (f filled) Rows() int { return f.known.Rows() }

// Mul implements linalg.Operator.
func (f filled) Mul(b linalg.Dense) linalg.Dense {
	const rowsPerTask = 64
	product := linalg.Mul(f.guess.left, linalg.TransposeMul(f.guess.right, b))
	newBuffer := func() *[]float32 { return new([]float32) }
	parallel.ForWith(f.Rows(), rowsPerTask, newBuffer, func(buffer *[]float32, lo, hi int) {
		for r := lo; r < hi; r++ {
			row := f.known.Row(r)
			n := row.Len()
			*buffer = slices.Grow(*buffer, 2*n)
			guesses, misses := (*buffer)[:n], (*buffer)[n:2*n]
			copy(misses, row.Value)
			kernel.ScanRows(f.guess.left.Row(r), f.guess.right.Data, row.Index, guesses)
			kernel.Axpy(-1, guesses, misses)
			kernel.AddRows(b.Data, row.Index, misses, product.Row(r))
		}
	})
	return product
}

// iteration is a run of rounds at one rank.
type iteration struct {
	*problem
	rank, done int
	guess      lowRank      // what the next round fills with
	estimate   lowRank      // the last round's result; right is orthonormal
	directions linalg.Dense // the last round's right singular vectors, with some to spare
}

func (p *problem) start(rank int, seed uint64) *iteration {
	rank = min(rank, p.byUser.Rows(), p.byItem.Rows())
	directions := linalg.RandomDense(p.byItem.Rows(), rank+linalg.Oversampling, seed)
	return &iteration{problem: p, rank: rank, guess: p.fill, directions: directions}
}

// round truncates the filled matrix. That changes little from round to round, so the power iteration
// starts from the last round's vectors, and only the first needs further passes.
func (it *iteration) round(ctx context.Context) error {
	const coldPasses = 3
	passes := it.passes
	if it.done == 0 {
		passes += coldPasses
	}
	a, aT := filled{it.byUser, it.guess}, filled{it.byItem, lowRank{it.guess.right, it.guess.left}}
	s, err := linalg.RefineSVD(ctx, a, aT, it.directions, passes)
	if err != nil {
		return err
	}
	it.directions, s = s.V, s.Leading(it.rank)
	for j, value := range s.Values {
		s.Values[j] = max(value-it.threshold, 0)
	}
	s.U.ScaleColumns(s.Values)
	before := it.estimate
	it.estimate = lowRank{s.U, s.V}
	it.guess = it.estimate
	if it.threshold > 0 && it.done > 0 {
		it.guess = extrapolate(before, it.estimate, float32(it.done)/float32(it.done+3))
	}
	it.done++
	return nil
}

// extrapolate goes past now by a share of the step from before: Nesterov's momentum, without which
// shrinking takes hundreds of rounds (Yao and Kwok, 2015). Moving the factors, once they are rotated
// to match, is the same to first order as moving their product, and keeps the rank.
func extrapolate(before, now lowRank, share float32) lowRank {
	rotation := linalg.TransposeMul(before.right, now.right)
	for at := range rotation.Data {
		rotation.Data[at] *= -share
	}
	ahead := lowRank{linalg.Mul(before.left, rotation), linalg.Mul(before.right, rotation)}
	kernel.Axpy(1+share, now.left.Data, ahead.left.Data)
	kernel.Axpy(1+share, now.right.Data, ahead.right.Data)
	return ahead
}
