// Package linalg is float32 linear algebra over the kernels.
package linalg

// Dense is a row-major matrix.
type Dense struct {
	Rows, Cols int
	Data       []float32
}

// NewDense returns a matrix of zeros.
func NewDense(rows, cols int) Dense {
	return Dense{Rows: rows, Cols: cols, Data: make([]float32, rows*cols)}
}

// Row returns row r, sharing its memory.
func (d Dense) Row(r int) []float32 { return d.Data[r*d.Cols : (r+1)*d.Cols : (r+1)*d.Cols] }
