package kernel

import "unsafe"

// Mode says what a product does to its destination.
type Mode int8

// The modes.
const (
	Assign   Mode = 0  // C = A·B, whatever C held
	Add      Mode = 1  // C += A·B
	Subtract Mode = -1 // C -= A·B
)

// Gemm multiplies A (m × k) by B (k × n) into C (m × n), on one thread and without allocating.
// A[i][p] is a[i·aRow + p·aCol], so swapping the two strides transposes it; B[p][j] is b[p·bRow + j]
// and C[i][j] is c[i·cRow + j]. C overlaps neither. An entry's bits depend only on its own row of A
// and column of B. It is fastest while B fits the cache, and when n is a multiple of 16.
func Gemm(mode Mode, m, n, k int, a []float32, aRow, aCol int, b []float32, bRow int, c []float32, cRow int) {
	require(uint(m|n|k|aRow|aCol|bRow|cRow) < 1<<31) // so that nothing below overflows
	if m == 0 || n == 0 {
		return
	}
	require((m-1)*cRow+n <= len(c))
	if k == 0 {
		for i := 0; i < m && mode == Assign; i++ {
			clear(c[i*cRow:][:n])
		}
		return
	}
	require((m-1)*aRow+(k-1)*aCol < len(a) && (k-1)*bRow+n <= len(b))
	gemm(m, n, k, &a[0], aRow, aCol, &b[0], bRow, &c[0], cRow, float32(mode), mode != Assign)
}

// gemmPortable takes pointers, as its twins do, because slices would double the cost of a small call.
func gemmPortable(
	m, n, k int, a *float32, aRow, aCol int, b *float32, bRow int, c *float32, cRow int, sign float32, keep bool,
) {
	as := unsafe.Slice(a, (m-1)*aRow+(k-1)*aCol+1)
	bs, cs := unsafe.Slice(b, (k-1)*bRow+n), unsafe.Slice(c, (m-1)*cRow+n)
	for i := range m {
		row := cs[i*cRow:][:n]
		if !keep {
			clear(row)
			sign = 1
		}
		for p := range k {
			axpy(sign*as[i*aRow+p*aCol], bs[p*bRow:][:n], row)
		}
	}
}
