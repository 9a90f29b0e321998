// Package parallel spreads loops over all cores. Chunks are fixed by the caller and partial results
// are combined in chunk order, so a result never depends on the number of threads.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Workers is the number of goroutines that a loop may use.
func Workers() int { return runtime.GOMAXPROCS(0) }

// For calls body on consecutive ranges of at most chunk indices that together cover [0, n).
func For(n, chunk int, body func(lo, hi int)) {
	ForWith(n, chunk, func() struct{} { return struct{}{} }, func(_ struct{}, lo, hi int) { body(lo, hi) })
}

// ForWith is For with working memory: each worker calls newState once and passes the result to
// every body that it runs. Which worker runs which range varies, so results must not build up in it.
func ForWith[State any](n, chunk int, newState func() State, body func(state State, lo, hi int)) {
	chunks := (n + chunk - 1) / chunk
	if chunks <= 0 {
		return
	}
	var next atomic.Int64
	work := func() {
		state := newState()
		for c := int(next.Add(1)) - 1; c < chunks; c = int(next.Add(1)) - 1 {
			body(state, c*chunk, min(n, (c+1)*chunk))
		}
	}
	var others sync.WaitGroup
	for range min(Workers(), chunks) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}

// Map returns body's result for each range of For, in order.
func Map[Result any](n, chunk int, body func(lo, hi int) Result) []Result {
	results := make([]Result, (n+chunk-1)/chunk)
	For(n, chunk, func(lo, hi int) { results[lo/chunk] = body(lo, hi) })
	return results
}

// Sum adds up body's results over the ranges of For, in order.
func Sum(n, chunk int, body func(lo, hi int) float64) float64 {
	total := 0.0
	for _, part := range Map(n, chunk, body) {
		total += part
	}
	return total
}
