package cooccur

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
)

func TestStrongestMatchesSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for keep := 1; keep < 40; keep += 3 {
		strongest := NewStrongest(keep)
		for n := range 150 {
			values := make([]float32, n)
			var want []int32
			for _, col := range random.Perm(n) {
				if values[col] = float32(random.IntN(21) - 10); values[col] != 0 { // many ties
					want = append(want, int32(col))
				}
				strongest.Offer(int32(col), values[col])
			}
			slices.SortFunc(want, func(a, b int32) int {
				return cmp.Or(cmp.Compare(values[b]*values[b], values[a]*values[a]), cmp.Compare(a, b))
			})
			want = slices.Sorted(slices.Values(want[:min(keep, len(want))]))
			got := strongest.Take()
			sameValue := func(value float32, col int32) bool { return value == values[col] }
			if !slices.Equal(got.Index, want) || !slices.EqualFunc(got.Value, want, sameValue) {
				t.Fatalf("the %d strongest of %v: got %v, want columns %v", keep, values, got, want)
			}
		}
	}
}

func TestDamp(t *testing.T) {
	m := &dataset.Matrix{Cols: 4, Starts: []int64{0, 1, 1, 5}, Index: []int32{0, 0, 1, 2, 3}, Value: []float32{1, 1, 1, 1, 1}}
	Damp(m, 0.5)
	// The users count 1 and ½, scaled so that the five entries still add up to 5.
	for at, want := range []float64{5.0 / 3, 5.0 / 6, 5.0 / 6, 5.0 / 6, 5.0 / 6} {
		if got := float64(m.Value[at] * m.Value[at]); math.Abs(got-want) > 1e-6 {
			t.Errorf("entry %d adds %v, want %v", at, got, want)
		}
	}
}
