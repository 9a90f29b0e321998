package kernel

import "math"

//go:generate go run -C gen ./network ..

// Rectify adds bias to each row of the table x, and then zeroes whatever is not positive.
func Rectify(bias, x []float32) {
	if len(x) > 0 {
		require(len(x)%len(bias) == 0)
		rectify(bias, x)
	}
}

// Gate takes a gradient back through Rectify. It multiplies the table delta by scale where output is
// positive, zeroes it elsewhere, and adds each of its rows to sum.
func Gate(scale float32, output, delta, sum []float32) {
	if len(delta) > 0 {
		require(len(output) >= len(delta) && len(delta)%len(sum) == 0)
		gate(scale, output, delta, sum)
	}
}

// Multiply multiplies each of x by the same element of by.
func Multiply(by, x []float32) {
	require(len(by) >= len(x))
	multiply(by, x)
}

// Rows is a list of rows of a table: the j-th is row Index[j], or row j if Index is nil.
type Rows struct {
	Data  []float32
	Index []int32
}

func (r Rows) lists(n, width int) bool {
	return uint(n|width) < 1<<31 && width > 0 && (r.Index == nil || len(r.Index) >= n)
}

// AxpyRows adds alpha[j] times the j-th row of x to the j-th row of y, for each j in order.
func AxpyRows(width int, alpha []float32, x, y Rows) {
	require(x.lists(len(alpha), width) && y.lists(len(alpha), width))
	require(axpyRows(width, alpha, x.Data, x.Index, y.Data, y.Index))
}

// MulAddRows adds the element-wise product of the j-th rows of a and b to the j-th row of y, for each
// j below n in order.
func MulAddRows(width, n int, a, b, y Rows) {
	require(a.lists(n, width) && b.lists(n, width) && y.lists(n, width))
	require(mulAddRows(width, n, a.Data, a.Index, b.Data, b.Index, y.Data, y.Index))
}

// Moments says how AdaptRows averages gradients and their squares.
type Moments struct {
	KeepFirst, AddFirst   float32
	KeepSecond, AddSecond float32
	Epsilon               float32
}

// momentFloor is added to the first moment, and its square to the second, at every step. Otherwise
// those of an idle parameter decay into subnormal numbers, on which arithmetic is far slower.
const momentFloor = 1e-16

// AdaptRows is the step of Adam and its kin. For each j it averages row j of gradient into the
// moments, which are laid out like x's table, and adds rate[j]·first/(√second + ε) to x's j-th row.
func AdaptRows(width int, m Moments, rate, gradient, first, second []float32, x Rows) {
	require(x.lists(len(rate), width) && len(gradient) >= len(rate)*width && min(len(first), len(second)) >= len(x.Data))
	require(adaptRows(width, m.KeepFirst, m.AddFirst, m.KeepSecond, m.AddSecond, m.Epsilon, momentFloor,
		rate, gradient, first, second, x.Data, x.Index))
}

func rectifyPortable(bias, x []float32) {
	for ; len(x) > 0; x = x[len(bias):] {
		for k, b := range bias {
			if x[k] += b; !(x[k] > 0) {
				x[k] = 0
			}
		}
	}
}

func gatePortable(scale float32, output, delta, sum []float32) {
	for ; len(delta) > 0; output, delta = output[len(sum):], delta[len(sum):] {
		for k := range sum {
			var passed float32
			if output[k] > 0 {
				passed = scale * delta[k]
			}
			delta[k] = passed
			sum[k] += passed
		}
	}
}

func multiplyPortable(by, x []float32) {
	for i := range x {
		x[i] *= by[i]
	}
}

// listedRow returns nil for a row that is outside the table.
func listedRow(table []float32, index []int32, j, width int) []float32 {
	if index == nil {
		return tableRow(table, int32(j), width)
	}
	return tableRow(table, index[j], width)
}

func axpyRowsPortable(width int, alpha, x []float32, xIndex []int32, y []float32, yIndex []int32) bool {
	for j, a := range alpha {
		from, sum := listedRow(x, xIndex, j, width), listedRow(y, yIndex, j, width)
		if from == nil || sum == nil {
			return false
		}
		axpy(a, from, sum)
	}
	return true
}

func mulAddRowsPortable(width, n int, a []float32, aIndex []int32, b []float32, bIndex []int32,
	y []float32, yIndex []int32,
) bool {
	for j := range n {
		left, right, sum := listedRow(a, aIndex, j, width), listedRow(b, bIndex, j, width), listedRow(y, yIndex, j, width)
		if left == nil || right == nil || sum == nil {
			return false
		}
		for k := range sum {
			sum[k] += left[k] * right[k]
		}
	}
	return true
}

func adaptRowsPortable(width int, keepFirst, addFirst, keepSecond, addSecond, epsilon, floor float32,
	rate, gradient, first, second, x []float32, xIndex []int32,
) bool {
	for j, r := range rate {
		row := listedRow(x, xIndex, j, width)
		mean, square := listedRow(first, xIndex, j, width), listedRow(second, xIndex, j, width)
		if row == nil {
			return false
		}
		for k, g := range gradient[j*width:][:width] {
			mean[k] = keepFirst*mean[k] + (addFirst*g + floor)
			square[k] = keepSecond*square[k] + (addSecond*g*g + floor*floor)
			row[k] += r * (mean[k] / (float32(math.Sqrt(float64(square[k]))) + epsilon))
		}
	}
	return true
}
