package parallel

import (
	"runtime"
	"slices"
	"testing"
)

func TestRangesAndOrderDoNotDependOnThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	bounds := func(lo, hi int) [2]int { return [2]int{lo, hi} }
	for _, threads := range []int{1, 2, 7} {
		runtime.GOMAXPROCS(threads)
		if got, want := Map(10, 4, bounds), [][2]int{{0, 4}, {4, 8}, {8, 10}}; !slices.Equal(got, want) {
			t.Errorf("%d threads: got %v, want %v", threads, got, want)
		}
		if got := Map(0, 4, bounds); len(got) != 0 {
			t.Errorf("%d threads: got %v from an empty range", threads, got)
		}
		terms := []float64{1e20, 1, -1e20, 2} // in this order the 1 is lost and the 2 is not
		if got := Sum(len(terms), 1, func(lo, _ int) float64 { return terms[lo] }); got != 2 {
			t.Errorf("%d threads: the sum is %v, want 2", threads, got)
		}
	}
}
