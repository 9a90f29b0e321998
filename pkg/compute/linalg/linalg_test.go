package linalg

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func precise(d Dense) *mat.Dense {
	m := mat.NewDense(d.Rows, d.Cols, nil)
	m.Apply(func(r, c int, _ float64) float64 { return float64(d.Row(r)[c]) }, m)
	return m
}

func product(factors ...mat.Matrix) *mat.Dense {
	var m mat.Dense
	m.Product(factors...)
	return &m
}

// requireClose compares two matrices relative to the size of the second.
func requireClose(t *testing.T, what string, got, want mat.Matrix, tolerance float64) {
	t.Helper()
	var difference mat.Dense
	difference.Sub(got, want)
	if miss, size := mat.Norm(&difference, 2), mat.Norm(want, 2); !(miss <= tolerance*size) {
		rows, cols := want.Dims()
		t.Fatalf("%s, %d × %d: off by %g in %g", what, rows, cols, miss, size)
	}
}

func sparse(d Dense) Sparse {
	s := Sparse{Starts: []int64{0}}
	for r := range d.Rows {
		for c, v := range d.Row(r) {
			if v != 0 {
				s.Index, s.Value = append(s.Index, int32(c)), append(s.Value, v)
			}
		}
		s.Starts = append(s.Starts, int64(len(s.Index)))
	}
	return s
}

func positiveDefinite(n int) Dense {
	a := Gram(RandomDense(n/2+1, n, 1))
	for i := range n {
		a.Row(i)[i]++
	}
	return a
}

func TestProducts(t *testing.T) {
	for _, shape := range [][3]int{{1, 1, 1}, {7, 3, 5}, {250, 260, 19}, {3500, 9, 33}} {
		a, b, c := RandomDense(shape[0], shape[1], 1), RandomDense(shape[1], shape[2], 2), RandomDense(shape[0], shape[2], 3)
		requireClose(t, "Mul", precise(Mul(a, b)), product(precise(a), precise(b)), 1e-6)
		requireClose(t, "TransposeMul", precise(TransposeMul(a, c)), product(precise(a).T(), precise(c)), 1e-6)
		requireClose(t, "Sparse.Mul", precise(sparse(a).Mul(b)), product(precise(a), precise(b)), 1e-6)
		requireClose(t, "Transpose", precise(a.Transpose()), precise(a).T(), 0)
	}
}

func TestProductsOfNothing(t *testing.T) {
	for _, c := range []Dense{Mul(NewDense(2, 0), NewDense(0, 3)), TransposeMul(NewDense(0, 2), NewDense(0, 3))} {
		if c.Rows != 2 || !slices.Equal(c.Data, make([]float32, 6)) {
			t.Errorf("got %v, want 2 × 3 zeros", c)
		}
	}
	if c := TransposeMul(NewDense(4, 2), NewDense(4, 0)); c.Rows != 2 || c.Cols != 0 {
		t.Errorf("got %v, want 2 × 0", c)
	}
}

func TestPatternCountsAsOnes(t *testing.T) {
	pattern := Sparse{Starts: []int64{0, 0, 2500}, Index: make([]int32, 2500)}
	if got := pattern.Mul(Dense{1, 2, []float32{1, 2}}); !slices.Equal(got.Data, []float32{0, 0, 2500, 5000}) {
		t.Errorf("got %v", got.Data)
	}
}

func TestInvert(t *testing.T) {
	for _, n := range []int{1, 2, 47, 49, 144, 145, 350} {
		a := positiveDefinite(n)
		var want mat.Dense
		if err := want.Inverse(precise(a)); err != nil {
			t.Fatal(err)
		}
		for r := range n {
			clear(a.Row(r)[r+1:]) // only the lower triangle counts
		}
		if err := Invert(t.Context(), a); err != nil {
			t.Fatal(err)
		}
		requireClose(t, "Invert", precise(a), &want, 5e-5)
	}
}

func TestInvertRefuses(t *testing.T) {
	for _, values := range [][]float32{{1, 1, 1, 1}, {1, 2, 2, 1}, {1, 0, 0, 0}, {-1, 0, 0, 1}, {1, 0, float32(math.NaN()), 1}} {
		if err := Invert(t.Context(), Dense{2, 2, slices.Clone(values)}); !errors.Is(err, ErrNotPositiveDefinite) {
			t.Errorf("%v: got %v", values, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Invert(ctx, positiveDefinite(3)); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancel: got %v", err)
	}
}

func TestOrthonormalize(t *testing.T) {
	faint := RandomDense(300, 12, 1)
	for r := range faint.Rows {
		for c := range faint.Cols {
			faint.Row(r)[c] = 1 + 1e-4*faint.Row(r)[c]
		}
	}
	for name, a := range map[string]Dense{
		"random":          RandomDense(300, 20, 1),
		"nearly parallel": faint,
		"low rank":        Mul(RandomDense(300, 3, 1), RandomDense(3, 20, 2)),
		"wide":            RandomDense(4, 20, 1),
		"repeated":        {3, 3, []float32{1, 1, 0, 1, 1, 0, 1, 1, 0}},
		"zero":            NewDense(5, 2),
	} {
		q := precise(Orthonormalize(a))
		gram, want := product(q.T(), q), mat.NewDiagDense(a.Cols, nil)
		for j := range a.Cols {
			want.SetDiag(j, math.Round(gram.At(j, j)))
		}
		requireClose(t, name+": QᵀQ", gram, want, 1e-5)
		requireClose(t, name+": span", product(q, q.T(), precise(a)), precise(a), 5e-6)
	}
}

func TestTruncatedSVD(t *testing.T) {
	decaying := RandomDense(90, 40, 1)
	for r := range decaying.Rows {
		for c := range decaying.Cols {
			decaying.Row(r)[c] *= float32(math.Pow(0.7, float64(c)))
		}
	}
	const rank = 6
	for name, a := range map[string]Dense{
		"decaying": Mul(decaying, RandomDense(40, 70, 2)),
		"low rank": Mul(RandomDense(50, 2, 1), RandomDense(2, 30, 2)),
		"small":    RandomDense(3, 4, 1),
		"zero":     NewDense(9, 8),
	} {
		got, err := TruncatedSVD(t.Context(), sparse(a), sparse(a.Transpose()), rank, 4, 1)
		var oracle mat.SVD
		if err != nil || !oracle.Factorize(precise(a), mat.SVDThin) {
			t.Fatal(name, err)
		}
		var u, v mat.Dense
		oracle.UTo(&u)
		oracle.VTo(&v)
		values := oracle.Values(nil)
		clear(values[min(rank, len(values)):])
		for j, want := range append(values, make([]float64, rank)...)[:rank] {
			if math.Abs(float64(got.Values[j])-want) > 1e-5*values[0] {
				t.Errorf("%s: value %d is %v, want %v", name, j, got.Values[j], want)
			}
		}
		got.U.ScaleColumns(got.Values)
		want := product(&u, mat.NewDiagDense(len(values), values), v.T())
		requireClose(t, name, product(precise(got.U), precise(got.V).T()), want, 1e-4)
	}
}

func TestSameBitsOnAnyThreadCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	run := func(threads int) []float32 {
		runtime.GOMAXPROCS(threads)
		tall, square := RandomDense(5000, 20, 1), positiveDefinite(400)
		s, err := TruncatedSVD(t.Context(), sparse(tall), sparse(tall.Transpose()), 4, 2, 1)
		if err := errors.Join(err, Invert(t.Context(), square)); err != nil {
			t.Fatal(err)
		}
		return slices.Concat(s.U.Data, s.V.Data, square.Data)
	}
	if !slices.Equal(run(1), run(5)) {
		t.Error("the results differ")
	}
}
