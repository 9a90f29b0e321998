package kernel

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	return wide
}

func TestSystemMatchesGonum(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		var s System // reused, through growing and shrinking sizes
		for n := 1; n <= 70; n++ {
			checkSystem(t, &s, n, n%5)
			checkSystem(t, &s, n, 2*n)
			checkSystem(t, &s, n/3+1, 20)
		}
		checkSystem(t, &s, 128, 100)
		checkSystem(t, &s, 16, 700)
	})
}

func checkSystem(t *testing.T, s *System, n, count int) {
	const tableRows, ridge = 50, 2
	table, weights, targets, rhs := guarded(t, tableRows*n), guarded(t, count), guarded(t, count), guarded(t, n)
	prior, precision := guarded(t, n), guarded(t, n*n)
	for at := range precision {
		precision[at] = prior[at/n] * prior[at%n]
	}
	a, b := mat.NewSymDense(n, widen(precision)), widen(rhs)
	for i := range n {
		a.SetSym(i, i, a.At(i, i)+ridge)
	}
	rows := make([]int32, count)
	for j := range rows {
		rows[j], weights[j] = int32(tableRows-1-j*7%tableRows), weights[j]+1
		row := widen(table[int(rows[j])*n:][:n])
		a.SymRankOne(a, float64(weights[j]), mat.NewVecDense(n, row))
		floats.AddScaled(b, float64(targets[j]), row)
	}
	mean, noise := guarded(t, n), guarded(t, n)
	var oracle mat.Cholesky
	var wantMean, wantSpread mat.VecDense
	if !oracle.Factorize(a) || oracle.SolveVecTo(&wantMean, mat.NewVecDense(n, b)) != nil ||
		wantSpread.SolveVec(oracle.RawU(), mat.NewVecDense(n, widen(noise))) != nil {
		t.Fatal("gonum failed")
	}

	s.Reset(precision, rhs)
	s.AddDiagonal(ridge)
	s.AddRows(table, rows, weights, targets)
	if !s.Solve(mean) {
		t.Fatalf("size %d with %d rows: not solved", n, count)
	}
	s.Spread(noise)
	for i := range n {
		if !near(mean[i], wantMean.AtVec(i)) || !near(noise[i], wantSpread.AtVec(i)) {
			t.Fatalf("size %d with %d rows, at %d: mean %v and spread %v, want %v and %v",
				n, count, i, mean[i], noise[i], wantMean.AtVec(i), wantSpread.AtVec(i))
		}
	}
}

func TestSystemRefusesBadPivotsAndRecovers(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		var s System
		for _, n := range []int{1, 6, 16, 19} {
			for at := range n {
				for _, pivot := range []float32{0, -1, nan, float32(math.Inf(1)), 4} {
					precision, x := make([]float32, n*n), make([]float32, n)
					for i := range n {
						precision[i*n+i] = 4
					}
					precision[at*n+at] = pivot
					s.Reset(precision, slices.Repeat([]float32{2}, n))
					solved, want := s.Solve(x), map[bool]float32{true: 0.5}[pivot == 4]
					if solved != (pivot == 4) || !slices.Equal(x, slices.Repeat([]float32{want}, n)) {
						t.Fatalf("size %d with pivot %v at %d: solved %v, x = %v", n, pivot, at, solved, x)
					}
				}
			}
		}
		if s.Reset(nil, nil); !s.Solve(nil) {
			t.Error("the empty system is not solved")
		}
	})
}
