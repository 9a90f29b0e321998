package kernel

import (
	"math"
	"unsafe"
)

// System is a small symmetric system A·x = b, laid out for the kernels. It is reused from one system
// to the next, by one goroutine. The zero value is ready for Reset.
type System struct {
	n, stride int
	// Rows of a are padded to whole vectors with zeros, and their number to whole panels with the
	// identity. Only the upper triangle counts. Solve turns it into U, where A = UᵀU.
	a, b   []float32
	y      []float32 // U⁻ᵀb, and then the solution
	pivots []float32 // passed from factorise to substitute
	memory []float32
}

// panel is the number of rows that the assembly factorises together.
const panel = 4

func roundUp(n, powerOfTwo int) int { return (n + powerOfTwo - 1) &^ (powerOfTwo - 1) }

func (s *System) resize(n, stride int) {
	const cacheLine = 16
	rows := roundUp(n, panel)
	s.n, s.stride = n, stride
	if size := (rows+2)*s.stride + rows*panel + cacheLine; len(s.memory) < size {
		s.memory = make([]float32, size)
	}
	free := s.memory[-uintptr(unsafe.Pointer(&s.memory[0]))/4%cacheLine:]
	s.a, free = free[:rows*s.stride], free[rows*s.stride:]
	s.b, s.y, s.pivots = free[:s.stride], free[s.stride:][:s.stride], free[2*s.stride:][:rows*panel]
	clear(s.pivots) // the kernels rely on zeros where they never write
}

// Reset starts a system from a symmetric precision matrix and a right-hand side, both copied.
func (s *System) Reset(precision, rhs []float32) {
	n := len(rhs)
	require(len(precision) == n*n)
	lanes := [...]int{portable: panel, neon: panel, avx2: 8, avx512: 16}[active]
	if stride := roundUp(n, lanes); n != s.n || stride != s.stride {
		s.resize(n, stride)
	}
	copy(s.b, rhs)
	if n == s.stride {
		copy(s.a, precision)
		return
	}
	clear(s.b[n:])
	clear(s.a)
	for i := range n {
		copy(s.a[i*s.stride:], precision[i*n:][:n])
	}
	for i := n; i%panel != 0; i++ {
		s.a[i*s.stride+i] = 1
	}
}

// AddDiagonal adds ridge to the diagonal of A.
func (s *System) AddDiagonal(ridge float32) {
	for i := range s.n {
		s.a[i*s.stride+i] += ridge
	}
}

// AddRows takes the rows v = table[rows[j]] and adds weights[j]·v·vᵀ to A and targets[j]·v to b.
func (s *System) AddRows(table []float32, rows []int32, weights, targets []float32) {
	require(len(weights) >= len(rows) && len(targets) >= len(rows))
	if s.n == 0 {
		return
	}
	const cached = 5120 // values of the table that stay in the first cache from one tile to the next
	batch := max(cached/s.n, 32)
	for j := 0; j < len(rows); j += batch {
		count := min(batch, len(rows)-j)
		require(addOuter(s.n, s.stride, &s.a[0], &s.b[0], table, count, rows[j:], weights[j:], targets[j:]))
	}
}

// Solve sets x to A⁻¹b, and uses up the system. It reports false, leaving x alone, if A is not
// positive definite.
func (s *System) Solve(x []float32) bool {
	if s.n == 0 {
		return true
	}
	if !factorise(s.n, s.stride, &s.a[0], &s.b[0], &s.y[0], &s.pivots[0]) {
		return false
	}
	s.substituteInto(x)
	return true
}

// Spread turns standard normal noise, in place, into a draw from N(0, A⁻¹). It follows a Solve that succeeded.
func (s *System) Spread(noise []float32) {
	if s.n > 0 {
		copy(s.y, noise[:s.n])
		s.substituteInto(noise)
	}
}

func (s *System) substituteInto(x []float32) {
	substitute(s.n, s.stride, &s.a[0], &s.y[0], &s.pivots[0])
	copy(x[:s.n], s.y)
}

// addOuterPortable adds the first count rows. Its twins read the later indices only to prefetch.
func addOuterPortable(
	n, stride int, a, b *float32, table []float32, count int, rows []int32, weights, targets []float32,
) bool {
	matrix := unsafe.Slice(a, n*stride)
	for j, r := range rows[:count] {
		row := tableRow(table, r, n)
		if row == nil {
			return false
		}
		for i, v := range row {
			axpy(weights[j]*v, row[i:], matrix[i*stride+i:])
		}
		axpy(targets[j], row, unsafe.Slice(b, n))
	}
	return true
}

func factorisePortable(n, stride int, a, b, y, pivots *float32) bool {
	matrix, rhs, forward := unsafe.Slice(a, n*stride), unsafe.Slice(b, n), unsafe.Slice(y, n)
	for i := range n {
		row := matrix[i*stride:][i:n]
		for k := range i {
			axpy(-matrix[k*stride+i], matrix[k*stride:][i:n], row)
		}
		reciprocal := 1 / row[0]
		if !(reciprocal > 0 && reciprocal <= math.MaxFloat32) {
			return false
		}
		scale := float32(math.Sqrt(float64(reciprocal)))
		for c := range row {
			row[c] *= scale
		}
		unsafe.Slice(pivots, n)[i], forward[i] = scale, rhs[i]*scale
		axpy(-forward[i], row, rhs[i:])
	}
	return true
}

func substitutePortable(n, stride int, a, y, pivots *float32) {
	matrix, x := unsafe.Slice(a, n*stride), unsafe.Slice(y, n)
	for i := n - 1; i >= 0; i-- {
		x[i] = (x[i] - dot(x[i+1:], matrix[i*stride+i+1:])) * unsafe.Slice(pivots, n)[i]
	}
}
