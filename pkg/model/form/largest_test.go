package form

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestKeepLargestEqualsAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		n, values := 1+random.IntN(60), []int32{3, 50, math.MaxInt32}[random.IntN(3)]
		keys, places, k := make([]int32, n), make([]int32, n+1), 1+random.IntN(n)
		for j := range keys {
			keys[j], places[j] = random.Int32N(values), int32(j)
		}
		want := slices.Clone(places[:n])
		slices.SortStableFunc(want, func(a, b int32) int { return int(keys[b]) - int(keys[a]) })
		slices.Sort(want[:k])
		if got := places[:keepLargest(keys, places, make([]int32, n+1), k)]; !slices.Equal(got, want[:k]) {
			t.Fatalf("the %d largest of %v: got %v, want %v", k, keys, got, want[:k])
		}
	}
}
