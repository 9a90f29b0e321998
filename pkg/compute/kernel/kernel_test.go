package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// eachSet runs a test or a benchmark under every set of kernels that the machine has.
func eachSet[T interface {
	Run(string, func(T)) bool
}](t T, test func(T)) {
	defer func(was set) { active = was }(active)
	for _, active = range supported() {
		t.Run(Name(), test)
	}
}

var nan = float32(math.NaN())

// guarded returns n random values between NaNs, which spoil any result that reads them, and fails
// the test if they are overwritten.
func guarded(t testing.TB, n int) []float32 {
	const margin, mark = 17, 0x7fc0beef
	block := slices.Repeat([]float32{math.Float32frombits(mark)}, n+2*margin)
	values := block[margin : margin+n]
	for i := range values {
		values[i] = guardedRandom.Float32()*2 - 1
	}
	t.Cleanup(func() {
		for _, v := range slices.Concat(block[:margin], block[margin+n:]) {
			if math.Float32bits(v) != mark {
				t.Fatalf("a kernel wrote outside a slice of %d", n)
			}
		}
	})
	return values
}

var guardedRandom = rand.New(rand.NewPCG(1, 2))

func near(got float32, want float64) bool {
	return math.Abs(float64(got)-want) <= 2e-5*(1+math.Abs(want))
}

func exactDot(x, y []float32) float64 {
	sum := 0.0
	for i, v := range x {
		sum += float64(v) * float64(y[i])
	}
	return sum
}

func TestDotAndAxpy(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		for n := range 200 {
			x, y := guarded(t, n), guarded(t, n)
			if got, want := Dot(x, y), exactDot(x, y); !near(got, want) {
				t.Fatalf("Dot of %d = %v, want %v", n, got, want)
			}
			before := slices.Clone(y)
			Axpy(0.3, x, y)
			for i := range y {
				if want := float64(before[i]) + 0.3*float64(x[i]); !near(y[i], want) {
					t.Fatalf("Axpy of %d: y[%d] = %v, want %v", n, i, y[i], want)
				}
			}
		}
	})
}

func TestScansAgreeToTheBit(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		for width := range 140 {
			for count := range 11 {
				query, table, all := guarded(t, width), guarded(t, width*count), guarded(t, count)
				Scan(query, table, all)
				rows, picked := make([]int32, count), guarded(t, count)
				for j := range rows {
					rows[j] = int32(count - 1 - j)
				}
				ScanRows(query, table, rows, picked)
				for j, r := range rows {
					if want := exactDot(query, table[int(r)*width:]); !near(all[r], want) || picked[j] != all[r] {
						t.Fatalf("%d × %d, row %d: Scan %v, ScanRows %v, want %v", count, width, r, all[r], picked[j], want)
					}
				}
			}
		}
	})
}

func TestAddRows(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		rows := []int32{3, 0, 3, 1, 2}
		for width := range 280 {
			table, weights, sum := guarded(t, 4*width), guarded(t, len(rows)), guarded(t, width)
			before := slices.Clone(sum)
			AddRows(table, rows, weights, sum)
			for i := range sum {
				want := float64(before[i])
				for j, r := range rows {
					want += float64(weights[j]) * float64(table[int(r)*width+i])
				}
				if !near(sum[i], want) {
					t.Fatalf("width %d: sum[%d] = %v, want %v", width, i, sum[i], want)
				}
			}
		}
	})
}

func TestNextAtLeast(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		for n := range 150 {
			for want := range n + 1 {
				for _, threshold := range []float32{-1, 1} {
					block := slices.Repeat([]float32{threshold}, n+20)
					for i := range want {
						block[i] = []float32{-2, nan}[i%2]
					}
					if got := NextAtLeast(block[:n], threshold); got != want {
						t.Fatalf("length %d, threshold %v: got %d, want %d", n, threshold, got, want)
					}
				}
			}
		}
	})
}

func TestGemm(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		for m := range 18 {
			for n := range 132 {
				k, mode := (m+n)%7, Mode((m+n/3)%3-1)
				checkGemm(t, mode, m, n, k, k+1, 1)
				checkGemm(t, mode, m, n, k, 1, m)
			}
		}
	})
}

func TestGemmEntriesDoNotDependOnTheirTile(t *testing.T) {
	const m, n, k = 15, 93, 100
	eachSet(t, func(t *testing.T) {
		for _, mode := range []Mode{Assign, Add, Subtract} {
			a, b, together := guarded(t, m*k), guarded(t, k*n), guarded(t, m*n)
			alone := slices.Clone(together)
			Gemm(mode, m, n, k, a, k, 1, b, n, together, n)
			for at := range alone {
				Gemm(mode, 1, 1, k, a[at/n*k:], k, 1, b[at%n:], n, alone[at:], n)
			}
			if !slices.Equal(together, alone) {
				t.Errorf("mode %d: the entries differ", mode)
			}
		}
	})
}

func checkGemm(t *testing.T, mode Mode, m, n, k, aRow, aCol int) {
	bRow, cRow := n+1, n+2
	a, b, c := guarded(t, m*(k+1)), guarded(t, k*bRow), guarded(t, m*cRow)
	before := slices.Clone(c)
	for i := 0; i < m && mode == Assign; i++ {
		copy(c[i*cRow:], slices.Repeat([]float32{nan}, n))
	}
	Gemm(mode, m, n, k, a, aRow, aCol, b, bRow, c, cRow)
	for at, got := range c {
		i, j, want := at/cRow, at%cRow, float64(before[at])
		if j < n {
			product := 0.0
			for p := range k {
				product += float64(a[i*aRow+p*aCol]) * float64(b[p*bRow+j])
			}
			if want += float64(mode) * product; mode == Assign {
				want = product
			}
		}
		if !near(got, want) {
			t.Fatalf("mode %d, %d × %d × %d: c[%d][%d] = %v, want %v", mode, m, n, k, i, j, got, want)
		}
	}
}

func TestOutOfRangePanics(t *testing.T) {
	short, long := make([]float32, 7, 64), make([]float32, 8)
	calls := map[string]func(){
		"Dot":               func() { Dot(long, short) },
		"Axpy":              func() { Axpy(1, long, short) },
		"Scan":              func() { Scan(long[:4], short, long[:2]) },
		"ScanRows past":     func() { ScanRows(long[:4], short, []int32{0, 0, 0, 1}, long) },
		"ScanRows negative": func() { ScanRows(long[:4], short, []int32{-1}, long) },
		"ScanRows no row":   func() { ScanRows(long, short, []int32{0}, long) },
		"AddRows past":      func() { AddRows(short, []int32{1}, long, long[:4]) },
		"AddRows weights":   func() { AddRows(long, []int32{0}, nil, short) },
		"System row": func() {
			var s System
			s.Reset(long[:4], long[:2])
			s.AddRows(short, []int32{0, 3}, long, long)
		},
		"Gemm A":      func() { Gemm(Add, 2, 1, 4, short, 4, 1, long, 1, long, 1) },
		"Gemm B":      func() { Gemm(Add, 1, 4, 2, long, 2, 1, short, 4, long, 4) },
		"Gemm C":      func() { Gemm(Add, 2, 4, 1, long, 1, 1, long, 4, short, 4) },
		"Gemm stride": func() { Gemm(Add, 2, 1, 1, long, -1, 1, long, 1, long, 1) },
	}
	eachSet(t, func(t *testing.T) {
		for name, call := range calls {
			func() {
				defer func() {
					if recover() == nil {
						t.Errorf("%s did not panic", name)
					}
				}()
				call()
			}()
		}
	})
}

func TestLimit(t *testing.T) {
	for limit, want := range map[string]set{"": avx512, "avx512": avx512, "avx2": avx2, "neon": portable, "portable": portable} {
		if got := choose([]set{portable, avx2, avx512}, limit); got != want {
			t.Errorf("limit %q chose set %d, want %d", limit, got, want)
		}
		if t.Setenv(limitVariable, limit); CheckLimit() != nil {
			t.Errorf("limit %q is refused", limit)
		}
	}
	if got := choose([]set{portable, avx2}, "avx512"); got != avx2 {
		t.Errorf("a limit above the machine chose set %d", got)
	}
	if t.Setenv(limitVariable, "sse"); CheckLimit() == nil {
		t.Error("an unknown limit is accepted")
	}
}

func TestByteTable(t *testing.T) {
	// Half of the values are extremes, which would show any saturation.
	draw := func(values []int8, most int) {
		for i := range values {
			values[i] = int8(min(max(guardedRandom.IntN(4*most)-2*most, -most), most))
		}
	}
	eachSet(t, func(t *testing.T) {
		for cols := 1; cols < 70; cols++ {
			rows := cols * 5 % 101
			table, scales, bias, out := NewByteTable(rows, cols), guarded(t, rows), guarded(t, rows), guarded(t, rows)
			query, values, want := make([]int8, table.Width()), make([]int8, cols), make([]float64, rows)
			draw(query[:cols], MaxByteQuery)
			for r := range rows {
				draw(values, MaxByteValue)
				table.SetRow(r, scales[r], values)
				sum := 0.0
				for c, v := range values {
					sum += float64(v) * float64(query[c])
				}
				want[r] = float64(scales[r])*(sum/1024+2) + 3 + float64(bias[r])
			}
			table.Scan(query, 1.0/1024, 2, 3, bias, out)
			for r := range rows {
				if !near(out[r], want[r]) {
					t.Fatalf("%d × %d: out[%d] = %v, want %v", rows, cols, r, out[r], want[r])
				}
			}
		}
	})
}
