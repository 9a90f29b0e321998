// Package cooccur holds what the models that count items picked together have in common.
package cooccur

import (
	"cmp"
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/dataset"
)

// Damp scales the rows of a users × items matrix in place, so that a user with n entries adds to its
// Gram matrix in proportion to n^−damping, and the average entry adds as much as before. Two items in
// a short history say more of each other than two in a long one.
func Damp(byUser *dataset.Matrix, damping float64) {
	total := 0.0
	for user := range byUser.Rows() {
		if n := float64(byUser.Row(user).Len()); n > 0 {
			total += math.Pow(n, 1-damping)
		}
	}
	for user := range byUser.Rows() {
		row := byUser.Row(user)
		scale := float32(math.Sqrt(math.Pow(float64(row.Len()), -damping) * float64(byUser.Len()) / total))
		for j := range row.Value {
			row.Value[j] *= scale
		}
	}
}

// Strongest keeps the entries of largest magnitude among those offered for one row. Of equals it
// keeps the lower column.
type Strongest struct {
	keep    int
	floor   float32 // the magnitude below which no entry can be kept
	entries []entry
}

type entry struct {
	col             int32
	value, strength float32
}

// NewStrongest returns a selector of at most keep entries a row. It never keeps a zero.
func NewStrongest(keep int) *Strongest {
	return &Strongest{keep: keep, floor: math.SmallestNonzeroFloat32}
}

// Offer puts forward one entry.
func (s *Strongest) Offer(col int32, value float32) {
	if value >= s.floor || -value >= s.floor {
		s.add(col, value)
	}
}

// OfferPositive puts forward the entries of a dense row that are above 0.
func (s *Strongest) OfferPositive(row []float32) {
	for col := 0; ; col++ {
		if col += kernel.NextAtLeast(row[col:], s.floor); col == len(row) {
			return
		}
		s.add(int32(col), row[col])
	}
}

func (s *Strongest) add(col int32, value float32) {
	s.entries = append(s.entries, entry{col, value, max(value, -value)})
	if len(s.entries) >= 2*s.keep {
		s.cut()
	}
}

func (e entry) beats(other entry) bool {
	return e.strength > other.strength || e.strength == other.strength && e.col < other.col
}

// cut drops all but the strongest entries, by Hoare's selection.
func (s *Strongest) cut() {
	if len(s.entries) <= s.keep {
		return
	}
	entries, last := s.entries, s.keep-1
	for lo, hi := 0, len(entries)-1; lo < hi; {
		pivot, i, j := entries[last], lo, hi
		for i <= j {
			for entries[i].beats(pivot) {
				i++
			}
			for pivot.beats(entries[j]) {
				j--
			}
			if i <= j {
				entries[i], entries[j] = entries[j], entries[i]
				i, j = i+1, j-1
			}
		}
		if j < last {
			lo = i
		}
		if last < i {
			hi = j
		}
	}
	s.entries, s.floor = entries[:s.keep], entries[last].strength
}

// Take returns the row, in new memory, and starts the next.
func (s *Strongest) Take() dataset.Row {
	s.cut()
	slices.SortFunc(s.entries, func(a, b entry) int { return cmp.Compare(a.col, b.col) })
	row := dataset.Row{Index: make([]int32, len(s.entries)), Value: make([]float32, len(s.entries))}
	for j, e := range s.entries {
		row.Index[j], row.Value[j] = e.col, e.value
	}
	s.entries, s.floor = s.entries[:0], math.SmallestNonzeroFloat32
	return row
}

// Square joins rows into a matrix with as many columns.
func Square(rows []dataset.Row) *dataset.Matrix {
	m := dataset.EmptyMatrix(len(rows), len(rows))
	for r, row := range rows {
		m.Starts[r+1] = m.Starts[r] + int64(row.Len())
	}
	m.Index, m.Value = make([]int32, m.Starts[len(rows)]), make([]float32, m.Starts[len(rows)])
	for r, row := range rows {
		copy(m.Index[m.Starts[r]:], row.Index)
		copy(m.Value[m.Starts[r]:], row.Value)
	}
	return m
}
