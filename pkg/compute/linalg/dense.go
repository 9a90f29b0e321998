// Package linalg is float32 linear algebra over the kernels. Work on whole matrices uses all cores,
// and gives the same bits on any number of them. Shapes that do not match are a bug, and panic.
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

// Transpose returns a new matrix with rows and columns swapped.
func (d Dense) Transpose() Dense {
	t := NewDense(d.Cols, d.Rows)
	transpose(d.Rows, d.Cols, d.Data, d.Cols, t.Data, t.Cols)
	return t
}

// transpose copies a block of rows × cols values, four rows at a time to use each cache line that it writes.
func transpose(rows, cols int, from []float32, fromStride int, to []float32, toStride int) {
	r := 0
	for ; r+4 <= rows; r += 4 {
		r0, r1 := from[r*fromStride:][:cols], from[(r+1)*fromStride:][:cols]
		r2, r3 := from[(r+2)*fromStride:][:cols], from[(r+3)*fromStride:][:cols]
		for c := range r0 {
			out := (*[4]float32)(to[c*toStride+r:])
			out[0], out[1], out[2], out[3] = r0[c], r1[c], r2[c], r3[c]
		}
	}
	for ; r < rows; r++ {
		for c, v := range from[r*fromStride:][:cols] {
			to[c*toStride+r] = v
		}
	}
}

// Leading returns a copy of the first cols columns. Any that d lacks are zero.
func (d Dense) Leading(cols int) Dense {
	out := NewDense(d.Rows, cols)
	for r := range d.Rows {
		copy(out.Row(r), d.Row(r))
	}
	return out
}

// ScaleColumns multiplies each column by its factor, in place.
func (d Dense) ScaleColumns(factors []float32) {
	for r := range d.Rows {
		row := d.Row(r)
		for c, factor := range factors[:len(row)] {
			row[c] *= factor
		}
	}
}
