package kernel

import (
	"math"
	"slices"
	"testing"
)

// eachWidth runs a test under every set of kernels, at every row length up to beyond two groups.
func eachWidth(t *testing.T, test func(t *testing.T, width int)) {
	eachSet(t, func(t *testing.T) {
		for width := 1; width < 100; width++ {
			test(t, width)
		}
	})
}

func agree(t *testing.T, what string, width int, got, want []float32) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(g, w float32) bool { return near(g, float64(w)) }) {
		t.Fatalf("%s at width %d = %v, want %v", what, width, got, want)
	}
}

func TestRectifyMultiplyAndGate(t *testing.T) {
	eachWidth(t, func(t *testing.T, width int) {
		bias, x, by := guarded(t, width), guarded(t, 3*width), guarded(t, 3*width)
		delta, sum := guarded(t, 3*width), guarded(t, width)
		wantX, wantDelta, wantSum := slices.Clone(x), make([]float32, len(delta)), slices.Clone(sum)
		for i := range x {
			if wantX[i] = max(x[i]+bias[i%width], 0) * by[i]; wantX[i] > 0 {
				wantDelta[i] = 2 * delta[i]
				wantSum[i%width] += 2 * delta[i]
			}
		}
		Rectify(bias, x)
		Multiply(by, x)
		Gate(2, x, delta, sum)
		agree(t, "output", width, x, wantX)
		agree(t, "delta", width, delta, wantDelta)
		agree(t, "sum", width, sum, wantSum)
	})
}

func TestListedRowsAddUp(t *testing.T) {
	from, to, alpha := []int32{2, 0, 2}, []int32{1, 3, 1}, []float32{0.5, -2, 3}
	eachWidth(t, func(t *testing.T, width int) {
		a, b, y := guarded(t, 3*width), guarded(t, 3*width), guarded(t, 4*width)
		want := slices.Clone(y)
		for j := range from {
			for k := range width {
				want[int(to[j])*width+k] += a[int(from[j])*width+k] * (alpha[j] + b[j*width+k])
			}
		}
		AxpyRows(width, alpha, Rows{a, from}, Rows{y, to})
		MulAddRows(width, len(from), Rows{a, from}, Rows{Data: b}, Rows{y, to})
		agree(t, "sum", width, y, want)
	})
}

func TestAdaptRows(t *testing.T) {
	rows, rate := []int32{2, 0}, []float32{-0.1, 0.3}
	eachWidth(t, func(t *testing.T, width int) {
		gradient, x := guarded(t, 2*width), guarded(t, 3*width)
		first, second := guarded(t, 3*width), guarded(t, 3*width)
		Multiply(second, second)
		wantX, wantFirst, wantSecond := slices.Clone(x), slices.Clone(first), slices.Clone(second)
		for i, g := range gradient {
			at := int(rows[i/width])*width + i%width
			wantFirst[at], wantSecond[at] = 0.7*first[at]+0.2*g, 0.6*second[at]+0.5*g*g
			wantX[at] += rate[i/width] * wantFirst[at] / float32(math.Sqrt(float64(wantSecond[at]))+0.01)
		}
		AdaptRows(width, Moments{0.7, 0.2, 0.6, 0.5, 0.01}, rate, gradient, first, second, Rows{x, rows})
		agree(t, "x", width, x, wantX)
		agree(t, "first", width, first, wantFirst)
		agree(t, "second", width, second, wantSecond)
	})
}

func TestIdleMomentsStayNormal(t *testing.T) {
	const leastNormal = 0x1p-126
	eachSet(t, func(t *testing.T) {
		first, second, x := []float32{1}, []float32{1}, []float32{1}
		for range 2000 {
			AdaptRows(1, Moments{0.9, 0.1, 0.9, 0.1, 1e-8}, []float32{0}, []float32{0}, first, second, Rows{Data: x})
		}
		if first[0] < leastNormal || second[0] < leastNormal {
			t.Fatalf("the moments fell to %g and %g", first[0], second[0])
		}
	})
}

func TestListedRowsOutsideTheTablePanic(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		for _, index := range [][]int32{{0, 3}, {-1, 0}, {math.MaxInt32, 0}, {0}} {
			table, two := guarded(t, 3*8+7), []float32{1, 1}
			good, bad := Rows{Data: table}, Rows{table, index}
			for i, call := range []func(){
				func() { AxpyRows(8, two, bad, good) },
				func() { AxpyRows(8, two, good, bad) },
				func() { MulAddRows(8, 2, bad, good, good) },
				func() { MulAddRows(8, 2, good, bad, good) },
				func() { MulAddRows(8, 2, good, good, bad) },
				func() { AdaptRows(8, Moments{}, two, table, table, table, bad) },
			} {
				func() {
					defer func() { _ = recover() }()
					call()
					t.Errorf("call %d accepted rows %v of a table of 3", i, index)
				}()
			}
		}
	})
}
