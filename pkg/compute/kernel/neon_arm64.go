package kernel

import "unsafe"

const tileRows, tileCols = 4, 16

//go:noescape
func axpyNEON(alpha float32, x, y []float32)

//go:noescape
func scanNEON(query, table, out []float32)

func dotNEON(x, y []float32) float32 {
	var sum [1]float32
	scanNEON(x, y, sum[:])
	return sum[0]
}

// tileNEON adds A·B to one tile of C, or subtracts it if flip is the sign bit. Strides are in values.
//
//go:noescape
func tileNEON(k int, a *float32, aRow, aCol int, b *float32, bRow int, c *float32, cRow int, flip uint32)

// gemmNEON leaves the edges to gemmPortable, which makes the same fused steps in the same order.
func gemmNEON(
	m, n, k int, a *float32, aRow, aCol int, b *float32, bRow int, c *float32, cRow int, sign float32, keep bool,
) {
	at := func(p *float32, index int) *float32 { return (*float32)(unsafe.Add(unsafe.Pointer(p), 4*index)) }
	var flip uint32
	if sign < 0 {
		flip = 1 << 31
	}
	rows, cols := m-m%tileRows, n-n%tileCols
	for i := 0; i < rows && !keep; i++ {
		clear(unsafe.Slice(at(c, i*cRow), cols))
	}
	for j := 0; j < cols; j += tileCols {
		for i := 0; i < rows; i += tileRows {
			tileNEON(k, at(a, i*aRow), aRow, aCol, at(b, j), bRow, at(c, i*cRow+j), cRow, flip)
		}
	}
	if rows > 0 && cols < n {
		gemmPortable(rows, n-cols, k, a, aRow, aCol, at(b, cols), bRow, at(c, cols), cRow, sign, keep)
	}
	if rows < m {
		gemmPortable(m-rows, n, k, at(a, rows*aRow), aRow, aCol, b, bRow, at(c, rows*cRow), cRow, sign, keep)
	}
}
