package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Orthonormalize returns a matrix whose columns are orthonormal or zero, and whose first j columns
// span those of a. A column that depends on earlier ones becomes zero or some new direction.
//
// It is Cholesky QR, repeated until the columns were nearly orthogonal to begin with. The first
// passes are shifted, which brings out directions too faint for a float32 Gram matrix (Fukaya et al., 2020).
func Orthonormalize(a Dense) Dense {
	const faint, distinct, shiftedPasses, mostPasses = 1e-4, 0.25, 2, 6
	for pass := range mostPasses {
		gram := Gram(a)
		basis, least := whiten(gram.Cols, gram.Data, gram.Cols, 0, faint)
		if least < faint && pass < shiftedPasses {
			basis, _ = whiten(gram.Cols, gram.Data, gram.Cols, faint, faint/2)
		}
		if a = Mul(a, basis.Transpose()); least > distinct {
			break
		}
	}
	return a
}

// whiten returns the inverse of the Cholesky factor of the n × n matrix whose lower triangle is in g,
// with its diagonal raised by the share shift. Least is the smallest pivot as a share of its diagonal
// entry, leaving out entries of zero. A row whose share is not above floor is left zero.
func whiten(n int, g []float32, stride int, shift, floor float64) (inverse Dense, least float64) {
	inverse, least = NewDense(n, n), 1
	rows, column := make([]float64, n*n), make([]float64, n)
	for j := range n {
		for i, v := range g[j*stride:][:j+1] {
			column[i] = float64(v)
		}
		if column[j] == 0 {
			continue
		}
		row, pivot := rows[j*n:][:j+1], column[j]*(1+shift)
		for i := range j {
			earlier := rows[i*n:][:i+1]
			overlap := floats.Dot(earlier, column[:i+1])
			floats.AddScaled(row[:i+1], -overlap, earlier)
			pivot -= overlap * overlap
		}
		row[j] = 1
		share := pivot / math.Abs(column[j])
		if least = min(least, share); !(share > floor) {
			clear(row)
			continue
		}
		floats.Scale(1/math.Sqrt(pivot), row)
		for i, v := range row {
			inverse.Data[j*n+i] = float32(v)
		}
	}
	return inverse, least
}
