package linalg

import "github.com/usher-rec/usher/pkg/compute/kernel"

// Normal holds the normal equations A·x = b of one small ridge regression: the inner step of
// alternating least squares, Gibbs sampling and fold-in. It is fastest at multiples of 16.
type Normal struct{ kernel.System }

// Add takes the rows v = table[rows[j]] and adds weights[j]·v·vᵀ to A and targets[j]·v to b.
func (s *Normal) Add(table Dense, rows []int32, weights, targets []float32) {
	s.AddRows(table.Data, rows, weights, targets)
}
