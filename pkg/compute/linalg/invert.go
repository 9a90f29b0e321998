package linalg

import (
	"context"
	"errors"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/parallel"
)

// ErrNotPositiveDefinite means that a matrix is singular or indefinite, as far as float32 can tell.
var ErrNotPositiveDefinite = errors.New("the matrix is not positive definite")

const (
	sweepStrip = 48             // a whole number of register tiles in every set of kernels
	sweepBlock = 3 * sweepStrip // pivots taken at once: a strip this deep fits the first cache
)

// Invert replaces a symmetric positive definite matrix with its inverse. It reads the lower triangle
// and fills both. After an error the matrix holds nothing of use.
//
// It applies the sweep operator (Goodnight, 1979) a block at a time. That is the n³ operations of a
// Cholesky factorisation and inversion, but all in one shape of product, which splits evenly over cores.
func Invert(ctx context.Context, a Dense) error {
	requireShape(a.Rows == a.Cols)
	depth := min(sweepBlock, a.Rows)
	s := sweep{a: a, panel: NewDense(a.Rows, depth), strips: NewDense(ceilDiv(a.Rows, sweepStrip), depth*sweepStrip)}
	for s.first = 0; s.first < a.Rows; s.first += sweepBlock {
		s.width = min(sweepBlock, a.Rows-s.first)
		if err := s.pivot(); err != nil {
			return err
		}
		if s.update(ctx); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	negateAndMirror(a)
	return nil
}

// sweep eliminates the columns K from first to first+width. With A[K,K] = L·Lᵀ and W = A[:,K]·L⁻ᵀ, the
// rest of A loses W·Wᵀ, A[:,K] becomes W·L⁻¹, and A[K,K] becomes minus its inverse.
type sweep struct {
	a            Dense
	first, width int
	panel        Dense // W
	strips       Dense // Wᵀ, one strip of columns to a row
}

// pivot computes W and rewrites A[:,K].
func (s *sweep) pivot() error {
	n, k, width := s.a.Cols, s.first, s.width
	const noise = 1e-7
	inverse, _ := whiten(width, s.a.Data[k*n+k:], n, 0, noise)
	for j := range width {
		if !(inverse.Data[j*width+j] > 0) {
			return ErrNotPositiveDefinite
		}
		row := s.a.Data[(k+j)*n+k:][:width]
		clear(row)
		row[j] = -1 // the rule for A[:,K] then gives A[K,K] too
	}
	inverseT, depth := inverse.Transpose(), s.panel.Cols
	parallel.For(n, sweepStrip, func(lo, hi int) {
		w, wT := s.panel.Data[lo*depth:], s.strips.Row(lo/sweepStrip)
		if lo < k { // above the diagonal, so stored as A[K,:]
			stored := s.a.Data[k*n+lo:]
			kernel.Gemm(kernel.Assign, width, hi-lo, width, inverse.Data, width, 1, stored, n, wT, sweepStrip)
			kernel.Gemm(kernel.Assign, width, hi-lo, width, inverseT.Data, width, 1, wT, sweepStrip, stored, n)
			transpose(width, hi-lo, wT, sweepStrip, w, depth)
			return
		}
		stored := s.a.Data[lo*n+k:]
		kernel.Gemm(kernel.Assign, hi-lo, width, width, stored, n, 1, inverseT.Data, width, w, depth)
		kernel.Gemm(kernel.Assign, hi-lo, width, width, w, depth, 1, inverse.Data, width, stored, n)
		transpose(hi-lo, width, w, depth, wT, sweepStrip)
	})
	return nil
}

// update subtracts W·Wᵀ from the lower triangle outside K, longest bands first.
func (s *sweep) update(ctx context.Context) {
	n, depth := s.a.Cols, s.panel.Cols
	bands := ceilDiv(n, sweepBlock)
	parallel.For(bands, 1, func(task, _ int) {
		lo := (bands - 1 - task) * sweepBlock
		if lo == s.first || ctx.Err() != nil {
			return
		}
		hi := min(n, lo+sweepBlock)
		for column := 0; column < hi; column += sweepStrip {
			if top := max(lo, column); column < s.first || column >= s.first+s.width {
				kernel.Gemm(kernel.Subtract, hi-top, min(sweepStrip, n-column), s.width, s.panel.Data[top*depth:], depth, 1,
					s.strips.Row(column/sweepStrip), sweepStrip, s.a.Data[top*n+column:], n)
			}
		}
	})
}

func negateAndMirror(a Dense) {
	const band = 32
	n := a.Cols
	parallel.For(n, band, func(lo, hi int) {
		for r := lo; r < hi; r++ {
			row := a.Row(r)[:r+1]
			for c := range row {
				row[c] = -row[c]
			}
			for c := lo; c < r; c++ {
				a.Data[c*n+r] = row[c]
			}
		}
		transpose(hi-lo, lo, a.Data[lo*n:], n, a.Data[lo:], n)
	})
}
