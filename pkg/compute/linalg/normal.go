package linalg

import (
	"math"

	"github.com/usher-rec/usher/pkg/compute/kernel"
)

// Normal holds the normal equations A·x = b of one small ridge regression: the inner step of
// alternating least squares, Gibbs sampling and fold-in. It is reused from one system to the next,
// by one goroutine.
type Normal struct {
	n    int
	a, b []float32
}

// Reset starts a system from a symmetric precision matrix and a right-hand side, both copied.
func (s *Normal) Reset(precision, rhs []float32) {
	s.n, s.a, s.b = len(rhs), append(s.a[:0], precision...), append(s.b[:0], rhs...)
}

// AddDiagonal adds ridge to the diagonal of A.
func (s *Normal) AddDiagonal(ridge float32) {
	for i := range s.n {
		s.a[i*s.n+i] += ridge
	}
}

// Add takes the rows v = table[rows[j]] and adds weights[j]·v·vᵀ to A and targets[j]·v to b.
// Weights are not negative.
func (s *Normal) Add(table Dense, rows []int32, weights, targets []float32) {
	for j, r := range rows {
		v := table.Row(int(r))
		for i := range v {
			kernel.Axpy(weights[j]*v[i], v[:i+1], s.a[i*s.n:])
		}
	}
	kernel.AddRows(table.Data, rows, targets, s.b)
}

// Solve sets x to A⁻¹b, and uses up the system. Given standard normal noise, x is instead a draw
// from N(A⁻¹b, A⁻¹). It reports false, leaving x alone, if A is not positive definite.
func (s *Normal) Solve(noise, x []float32) bool {
	n, a, b := s.n, s.a, s.b
	for i := range n {
		for j := range i {
			a[i*n+j] = (a[i*n+j] - kernel.Dot(a[i*n:][:j], a[j*n:])) / a[j*n+j]
		}
		pivot := a[i*n+i] - kernel.Dot(a[i*n:][:i], a[i*n:])
		if !(pivot > 0) {
			return false
		}
		a[i*n+i] = float32(math.Sqrt(float64(pivot)))
		b[i] = (b[i] - kernel.Dot(a[i*n:][:i], b)) / a[i*n+i]
	}
	kernel.Axpy(1, noise, b)
	for i := n - 1; i >= 0; i-- {
		x[i] = b[i] / a[i*n+i]
		kernel.Axpy(-x[i], a[i*n:][:i], b)
	}
	return true
}

// Spread turns standard normal noise, in place, into a draw from N(0, A⁻¹). It follows a Solve that succeeded.
func (s *Normal) Spread(noise []float32) {
	for i := s.n - 1; i >= 0; i-- {
		noise[i] /= s.a[i*s.n+i]
		kernel.Axpy(-noise[i], s.a[i*s.n:][:i], noise)
	}
}
