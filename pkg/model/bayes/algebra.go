package bayes

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
)

func clone(d linalg.Dense) linalg.Dense {
	d.Data = slices.Clone(d.Data)
	return d
}

func scaled(d linalg.Dense, by float32) linalg.Dense {
	out := linalg.NewDense(d.Rows, d.Cols)
	kernel.Axpy(by, d.Data, out.Data)
	return out
}

func scaleRows(d linalg.Dense, factors []float32) {
	for r, factor := range factors {
		row := d.Row(r)
		for c := range row {
			row[c] *= factor
		}
	}
}

// widen and narrow carry small matrices to and from gonum's float64.
func widen(d linalg.Dense) *mat.Dense {
	values := make([]float64, len(d.Data))
	for i, v := range d.Data {
		values[i] = float64(v)
	}
	return mat.NewDense(d.Rows, d.Cols, values)
}

func narrow(m mat.Matrix) linalg.Dense {
	d := linalg.NewDense(m.Dims())
	for i := range d.Data {
		d.Data[i] = float32(m.At(i/d.Cols, i%d.Cols))
	}
	return d
}

// factorise returns the Cholesky factor of a Gram matrix that was summed in float32. It raises the
// diagonal by enough to make up for that rounding, and for columns that are empty or repeat others.
func factorise(gram *mat.Dense) *mat.Cholesky {
	n := gram.RawMatrix().Rows
	raised, typical := mat.NewSymDense(n, slices.Clone(gram.RawMatrix().Data)), max(mat.Trace(gram)/float64(n), 1e-9)
	var factor mat.Cholesky
	for jitter := 1e-6; ; jitter *= 10 {
		for k := range n {
			raised.SetSym(k, k, gram.At(k, k)+jitter*(gram.At(k, k)+typical))
		}
		if factor.Factorize(raised) || jitter > 1e6 {
			return &factor
		}
	}
}

// solve returns A⁻¹·b, given the factor of A.
func solve(factor *mat.Cholesky, b mat.Matrix) *mat.Dense {
	var x mat.Dense
	_ = factor.SolveTo(&x, b) // its only error warns of a poor condition, which factorise has bounded
	return &x
}

// invert returns A⁻¹, given the factor of A.
func invert(factor *mat.Cholesky) *mat.SymDense {
	var inverse mat.SymDense
	_ = factor.InverseTo(&inverse) // as in solve
	return &inverse
}
