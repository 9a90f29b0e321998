package linalg

import (
	"math"
	"slices"
	"testing"

	"github.com/usher-rec/usher/pkg/compute/kernel"
)

func sketchOrSkip(t testing.TB, d Dense) *Sketch {
	if !kernel.BytesPay() {
		t.Skip("these kernels use no sketch")
	}
	return NewSketch(d)
}

// scoresAndBounds fails the test if a bound is refused or below its score.
func scoresAndBounds(t *testing.T, s *Sketch, table Dense, query, bias []float32) (scores, bounds []float32) {
	t.Helper()
	scores, bounds = make([]float32, table.Rows), make([]float32, table.Rows)
	kernel.Scan(query, table.Data, scores)
	kernel.Axpy(1, bias, scores)
	if !s.Bound(query, bias, bounds) {
		t.Fatalf("no bound for %v", query)
	}
	for r, score := range scores {
		if !(bounds[r] >= score) {
			t.Fatalf("row %d of %d × %d scores %v, above its bound %v", r, table.Rows, table.Cols, score, bounds[r])
		}
	}
	return scores, bounds
}

func TestSketchBoundsHold(t *testing.T) {
	shapes := map[string]func(r, c int, v float64) float64{
		"even":            func(_, _ int, v float64) float64 { return v },
		"zero":            func(int, int, float64) float64 { return 0 },
		"signs":           func(_, _ int, v float64) float64 { return math.Copysign(1, v) },
		"constant column": func(_, c int, v float64) float64 { return []float64{1, v, v}[c%3] },
		"far from zero":   func(_, _ int, v float64) float64 { return 1000 + v/1000 },
		"graded columns":  func(_, c int, v float64) float64 { return v * math.Pow(10, float64(3-c%12)) },
		"graded rows":     func(r, _ int, v float64) float64 { return v * math.Pow(10, float64(3-r%45)) },
		"tiny":            func(_, _ int, v float64) float64 { return v * 1e-22 },
	}
	shaped := func(rows, cols int, seed uint64, shape func(r, c int, v float64) float64) Dense {
		d := RandomDense(rows, cols, seed)
		for at, v := range d.Data {
			d.Data[at] = float32(shape(at/cols, at%cols, float64(v)))
		}
		return d
	}
	for name, tableShape := range shapes {
		t.Run(name, func(t *testing.T) {
			for _, size := range [][2]int{{1, 8}, {2, 9}, {300, 8}, {100, 50}, {33, 131}} {
				table := shaped(size[0], size[1], 1, tableShape)
				s := sketchOrSkip(t, table)
				for _, queryShape := range shapes {
					queries := shaped(45, table.Cols, 2, queryShape)
					for q := range queries.Rows {
						scoresAndBounds(t, s, table, queries.Row(q), shaped(1, table.Rows, 3, queryShape).Data)
					}
				}
			}
		})
	}
}

func TestSketchRulesOutMostRows(t *testing.T) {
	table := RandomDense(10_000, 64, 1)
	scores, bounds := scoresAndBounds(t, sketchOrSkip(t, table), table, RandomDense(1, 64, 2).Data, make([]float32, table.Rows))
	slices.Sort(scores)
	if left := slices.DeleteFunc(bounds, func(b float32) bool { return b < scores[len(scores)-10] }); len(left) > 30 {
		t.Errorf("%d rows could be in the top 10", len(left))
	}
}

func TestSketchRefusesWildValues(t *testing.T) {
	for _, wild := range []float32{math.MaxFloat32, float32(math.Inf(-1)), float32(math.NaN())} {
		table, query, out := RandomDense(5, 8, 1), RandomDense(1, 8, 2).Data, make([]float32, 5)
		if sketchOrSkip(t, table).Bound(append([]float32{wild}, query[1:]...), out, out) {
			t.Errorf("a query with %v has a bound", wild)
		}
		if table.Data[11] = wild; NewSketch(table).Bound(query, out, out) {
			t.Errorf("a table with %v has a bound", wild)
		}
	}
}
