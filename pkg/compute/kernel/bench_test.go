package kernel

import (
	"fmt"
	"testing"
)

// aligned returns random values that start on a cache line, as a model's tables do.
func aligned(n int) []float32 {
	values := make([]float32, max(n, 1<<14))[:n]
	for i := range values {
		values[i] = guardedRandom.Float32()
	}
	return values
}

func randomRows(count, of int) []int32 {
	rows := make([]int32, count)
	for j := range rows {
		rows[j] = guardedRandom.Int32N(int32(of))
	}
	return rows
}

// measure benchmarks a body that does so many multiply-adds, under every set.
func measure(b *testing.B, name string, multiplyAdds int, body func()) {
	b.Run(name, func(b *testing.B) {
		eachSet(b, func(b *testing.B) {
			for b.Loop() {
				body()
			}
			b.ReportMetric(2*float64(multiplyAdds)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	})
}

func BenchmarkGemm(b *testing.B) {
	for _, shape := range [][3]int{{256, 32, 64}, {256, 64, 32}, {144, 48, 144}, {1, 64, 64}} {
		m, n, k := shape[0], shape[1], shape[2]
		x, y, z := aligned(m*k), aligned(k*n), aligned(m*n)
		measure(b, fmt.Sprintf("%dx%dx%d", m, n, k), m*n*k, func() { Gemm(Assign, m, n, k, x, k, 1, y, n, z, n) })
	}
}

func BenchmarkScan(b *testing.B) {
	const width = 64
	for _, count := range []int{3700, 100_000} {
		query, table, out := aligned(width), aligned(count*width), aligned(count)
		measure(b, fmt.Sprint(count), count*width, func() { Scan(query, table, out) })
	}
}

func BenchmarkAddRows(b *testing.B) {
	const count, of = 160, 3700
	for _, width := range []int{24, 64} {
		table, rows, weights, sum := aligned(of*width), randomRows(count, of), aligned(count), aligned(width)
		measure(b, fmt.Sprint(width), count*width, func() { AddRows(table, rows, weights, sum) })
	}
}

func BenchmarkSystem(b *testing.B) {
	const of = 6000
	for _, n := range []int{8, 16, 32, 48, 64, 128} {
		for _, count := range []int{3, 160} {
			var s System
			table, rows, weights := aligned(of*n), randomRows(100*count, of), aligned(count)
			precision, x, next := make([]float32, n*n), aligned(n), 0
			for i := range n {
				precision[i*n+i] = 1
			}
			measure(b, fmt.Sprintf("%dx%d", n, count), count*n*n/2+n*n*n/6, func() {
				s.Reset(precision, table[:n])
				s.AddRows(table, rows[next:][:count], weights, weights)
				s.Solve(x)
				next = (next + count) % len(rows)
			})
		}
	}
}
