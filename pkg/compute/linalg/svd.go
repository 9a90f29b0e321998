package linalg

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
)

// SVD approximates a matrix as U·diag(Values)·Vᵀ. The values fall, and the columns of U and V are
// orthonormal, except that beyond the matrix's own rank all three are zero.
type SVD struct {
	U      Dense
	Values []float32
	V      Dense
}

// Leading returns the first rank components.
func (s SVD) Leading(rank int) SVD {
	return SVD{U: s.U.Leading(rank), Values: s.Values[:rank], V: s.V.Leading(rank)}
}

// Operator is a matrix known only by its products.
type Operator interface {
	Rows() int
	Mul(Dense) Dense
}

// Oversampling is how many more directions than its rank a power iteration should carry.
const Oversampling = 8

// TruncatedSVD returns the leading rank components of a, whose transpose is aT, by randomised subspace
// iteration (Halko, Martinsson and Tropp, 2011). Each round multiplies once by a and once by aT.
func TruncatedSVD(ctx context.Context, a, aT Operator, rank, rounds int, seed uint64) (SVD, error) {
	const lanes = 8 // the kernels carry this many columns for the price of one
	start := RandomDense(aT.Rows(), ceilDiv(rank+Oversampling, lanes)*lanes, seed)
	s, err := RefineSVD(ctx, a, aT, start, rounds)
	if err != nil {
		return SVD{}, err
	}
	return s.Leading(rank), nil
}

// RandomDense returns a matrix of values spread evenly between -1 and 1.
func RandomDense(rows, cols int, seed uint64) Dense {
	d, random := NewDense(rows, cols), rand.New(rand.NewPCG(seed, 0))
	for i := range d.Data {
		d.Data[i] = 2*random.Float32() - 1
	}
	return d
}

// RefineSVD runs at least one round of subspace iteration from a guess v at the right singular vectors,
// and returns as many components as v has columns.
func RefineSVD(ctx context.Context, a, aT Operator, v Dense, rounds int) (SVD, error) {
	var left Dense
	for round := range max(rounds, 1) {
		if err := ctx.Err(); err != nil {
			return SVD{}, err
		}
		if round > 0 {
			v = Orthonormalize(v)
		}
		left = Orthonormalize(a.Mul(v))
		v = aT.Mul(left)
	}
	// Now a ≈ left·vᵀ, and the eigenvectors of vᵀ·v rotate both into singular vectors.
	rotation, values, err := principalAxes(Gram(v))
	if err != nil {
		return SVD{}, err
	}
	s := SVD{U: Mul(left, rotation), Values: values}
	reciprocals := make([]float32, len(values))
	for j, value := range values {
		if value > 0 {
			reciprocals[j] = 1 / value
		}
	}
	rotation.ScaleColumns(reciprocals)
	s.V = Mul(v, rotation)
	return s, nil
}

// principalAxes returns a Gram matrix's eigenvectors as columns, and the square roots of its eigenvalues,
// largest first. Both are zero where the eigenvalue is lost in the rounding of the entries behind it.
func principalAxes(gram Dense) (Dense, []float32, error) {
	n := gram.Cols
	axes, values := NewDense(n, n), make([]float32, n)
	if n == 0 {
		return axes, values, nil
	}
	precise := make([]float64, n*n)
	for i, v := range gram.Data {
		if precise[i] = float64(v); !(math.Abs(precise[i]) <= math.MaxFloat32) {
			return Dense{}, nil, errors.New("the matrix holds values too large for an SVD in float32")
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(n, precise), true) {
		return Dense{}, nil, errors.New("the SVD did not converge")
	}
	vectors, rising := eigen.RawQ(), eigen.RawValues()
	for j := range n {
		from, noise := n-1-j, 1e-12*rising[n-1]
		for i := range n {
			noise += 1e-6 * vectors.At(i, from) * vectors.At(i, from) * precise[i*n+i]
		}
		if rising[from] <= noise {
			break
		}
		values[j] = float32(math.Sqrt(rising[from]))
		for i := range n {
			axes.Data[i*n+j] = float32(vectors.At(i, from))
		}
	}
	return axes, values, nil
}
