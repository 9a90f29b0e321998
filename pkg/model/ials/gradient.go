package ials

import (
	"context"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model/form"
)

const (
	rowsPerChunk  = 64
	gradientSteps = 3
)

// improve moves each row of own toward its least-squares solution against other, by a few steps of
// conjugate gradients (Takács, Pilászy and Tikk, 2011): linear in the rank, where a solve is cubic.
func improve(ctx context.Context, own, other linalg.Dense, grades *dataset.Matrix, precision []float32, c *form.Confidence) {
	newSolver := func() *solver {
		return &solver{
			other: other, precision: precision, confidence: c,
			residual: make([]float32, own.Cols), direction: make([]float32, own.Cols), product: make([]float32, own.Cols),
		}
	}
	parallel.ForWith(own.Rows, rowsPerChunk, newSolver, func(s *solver, lo, hi int) {
		if ctx.Err() != nil {
			return
		}
		for r := lo; r < hi; r++ {
			s.improve(own.Row(r), grades.Row(r))
		}
	})
}

// solver works on one row's equations A·x = b, where A = precision + ridge·I + Σ weight·v·vᵀ and
// b = Σ target·v, without forming A.
type solver struct {
	other      linalg.Dense
	precision  []float32
	confidence *form.Confidence

	residual, direction, product []float32 // by factor
	weights, targets, dots       []float32 // by entry of the row
}

func (s *solver) improve(x []float32, row dataset.Row) {
	n := row.Len()
	if n == 0 {
		clear(x)
		return
	}
	s.weights, s.targets, s.dots = resize(s.weights, n), resize(s.targets, n), resize(s.dots, n)
	s.confidence.Terms(row.Value, s.weights, s.targets)

	// The residual is kept as A·x − b, the gradient, so steps are taken against the direction.
	s.multiply(x, row.Index, s.targets, s.residual)
	copy(s.direction, s.residual)
	norm := kernel.Dot(s.residual, s.residual)
	clear(s.targets)
	for range gradientSteps {
		s.multiply(s.direction, row.Index, s.targets, s.product)
		curvature := kernel.Dot(s.direction, s.product)
		if !(norm > 1e-20 && curvature > 0) {
			return
		}
		kernel.Axpy(-norm/curvature, s.direction, x)
		kernel.Axpy(-norm/curvature, s.product, s.residual)
		last := norm
		norm = kernel.Dot(s.residual, s.residual)
		copy(s.product, s.residual)
		kernel.Axpy(norm/last, s.direction, s.product)
		s.direction, s.product = s.product, s.direction
	}
}

// multiply sets out to A·x − Σ target·v.
func (s *solver) multiply(x []float32, rows []int32, targets, out []float32) {
	kernel.Scan(x, s.precision, out)
	kernel.Axpy(s.confidence.Ridge*float32(len(rows)), x, out)
	kernel.ScanRows(x, s.other.Data, rows, s.dots)
	for j, dot := range s.dots {
		s.dots[j] = dot*s.weights[j] - targets[j]
	}
	kernel.AddRows(s.other.Data, rows, s.dots, out)
}

func resize(values []float32, n int) []float32 { return slices.Grow(values[:0], n)[:n] }
