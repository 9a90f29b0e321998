package kernel

import "testing"

func TestAddPairs(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		for n := range 40 {
			floats, ys, rows := guarded(t, PairSumsFloats(7)), guarded(t, n), make([]int32, n)
			clear(floats)
			var want [7][6]float64
			for j := range rows {
				rows[j] = int32(j * j % 7)
				x, y := 1.5, float64(ys[j])
				for k, term := range []float64{1, x, y, x * x, y * y, x * y} {
					want[rows[j]][k] += term
				}
			}
			AddPairs(1.5, rows, ys, AsPairSums(floats))
			for row, m := range AsPairSums(floats) {
				for k, got := range []float32{m.N, m.X, m.Y, m.XX, m.YY, m.XY} {
					if !near(got, want[row][k]) {
						t.Fatalf("%d pairs, row %d: got %+v, want %v", n, row, m, want[row])
					}
				}
			}
		}
		for _, row := range []int32{-1, 2} {
			if addMoments(new([24]float32), []int32{row}, []float32{1}, &make([]PairSums, 2)[0].N, 2) {
				t.Errorf("row %d of 2 was accepted", row)
			}
		}
	})
}
