package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// NoTime marks an entry without a timestamp. It is earlier than every real time.
const NoTime = math.MinInt64

// Matrix is a sparse matrix in compressed rows. Each row's indices rise.
type Matrix struct {
	Cols   int
	Starts []int64 // row r is entries Starts[r] up to Starts[r+1]
	Index  []int32
	Value  []float32 // nil when only the pattern matters
	Time   []int64   // Unix seconds; nil without timestamps, and in a snapshot
}

// Row is one row of a Matrix.
type Row struct {
	Index []int32
	Value []float32
}

// Len is the number of entries.
func (r Row) Len() int { return len(r.Index) }

// Find returns the position of a column in the row.
func (r Row) Find(col int32) (at int, found bool) { return slices.BinarySearch(r.Index, col) }

// EmptyMatrix returns a matrix with no entries.
func EmptyMatrix(rows, cols int) *Matrix {
	return &Matrix{Cols: cols, Starts: make([]int64, rows+1), Value: []float32{}}
}

// Rows is the number of rows.
func (m *Matrix) Rows() int { return len(m.Starts) - 1 }

// Len is the number of entries.
func (m *Matrix) Len() int { return len(m.Index) }

// Row returns row r, sharing its memory.
func (m *Matrix) Row(r int) Row {
	lo, hi := m.Starts[r], m.Starts[r+1]
	if m.Value == nil {
		return Row{Index: m.Index[lo:hi:hi]}
	}
	return Row{Index: m.Index[lo:hi:hi], Value: m.Value[lo:hi:hi]}
}

// AppendRow adds a copy of row to a matrix that is still being built.
func (m *Matrix) AppendRow(row Row) {
	m.Index, m.Value = append(m.Index, row.Index...), append(m.Value, row.Value...)
	m.Starts = append(m.Starts, int64(m.Len()))
}

// WithValues returns the same pattern with other values.
func (m *Matrix) WithValues(values []float32) *Matrix {
	return &Matrix{Cols: m.Cols, Starts: m.Starts, Index: m.Index, Value: values}
}

// ColumnCounts returns the number of entries in each column.
func (m *Matrix) ColumnCounts() []int32 {
	counts := make([]int32, m.Cols)
	for _, col := range m.Index {
		counts[col]++
	}
	return counts
}

// Transpose returns a new matrix with rows and columns swapped, and no times.
func (m *Matrix) Transpose() *Matrix {
	t := &Matrix{Cols: m.Rows(), Starts: make([]int64, m.Cols+1), Index: make([]int32, m.Len())}
	if m.Value != nil {
		t.Value = make([]float32, m.Len())
	}
	for col, count := range m.ColumnCounts() {
		t.Starts[col+1] = t.Starts[col] + int64(count)
	}
	next := slices.Clone(t.Starts)
	for r := range m.Rows() {
		for at := m.Starts[r]; at < m.Starts[r+1]; at++ {
			to := next[m.Index[at]]
			next[m.Index[at]]++
			t.Index[to] = int32(r)
			if m.Value != nil {
				t.Value[to] = m.Value[at]
			}
		}
	}
	return t
}

// Entry is one cell of a users × items matrix.
type Entry struct {
	User, Item int32
	Value      float32
	Time       int64
}

// Entries yields every cell, row by row.
func (m *Matrix) Entries(yield func(Entry) bool) {
	for r := range m.Rows() {
		for at := m.Starts[r]; at < m.Starts[r+1]; at++ {
			if !yield(m.Entry(r, at)) {
				return
			}
		}
	}
}

// Entry returns the cell at a place within a row.
func (m *Matrix) Entry(row int, at int64) Entry {
	e := Entry{User: int32(row), Item: m.Index[at], Time: NoTime}
	if m.Value != nil {
		e.Value = m.Value[at]
	}
	if m.Time != nil {
		e.Time = m.Time[at]
	}
	return e
}

// Filter returns a matrix of the same shape with the entries that keep accepts. It asks once for
// each entry, in order.
func (m *Matrix) Filter(keep func(Entry) bool) *Matrix {
	out := &Matrix{Cols: m.Cols, Starts: make([]int64, len(m.Starts))}
	kept := make([]bool, 0, m.Len())
	for e := range m.Entries {
		ok := keep(e)
		kept = append(kept, ok)
		if ok {
			out.Starts[e.User+1]++
		}
	}
	for r := range m.Rows() {
		out.Starts[r+1] += out.Starts[r]
	}
	count := out.Starts[m.Rows()]
	out.Index, out.Value, out.Time = pick(m.Index, kept, count), pick(m.Value, kept, count), pick(m.Time, kept, count)
	return out
}

func pick[T int32 | int64 | float32](values []T, kept []bool, count int64) []T {
	if values == nil {
		return nil
	}
	out := make([]T, 0, count)
	for at, v := range values {
		if kept[at] {
			out = append(out, v)
		}
	}
	return out
}

// Check reports whether a matrix from outside the process has the given shape and is safe to index.
func (m *Matrix) Check(rows, cols int) error {
	if m.Rows() != rows || m.Cols != cols {
		return fmt.Errorf("the matrix is %d × %d, not %d × %d", m.Rows(), m.Cols, rows, cols)
	}
	if m.Starts[0] != 0 || m.Starts[rows] != int64(m.Len()) || !slices.IsSorted(m.Starts) {
		return errors.New("the matrix's row starts do not match its entries")
	}
	if m.Value != nil && len(m.Value) != m.Len() {
		return fmt.Errorf("the matrix has %d values for %d entries", len(m.Value), m.Len())
	}
	for r := range rows {
		last := int32(-1)
		for _, col := range m.Row(r).Index {
			if col <= last || int(col) >= cols {
				return fmt.Errorf("row %d of the matrix has column %d out of order or range", r, col)
			}
			last = col
		}
	}
	return nil
}
