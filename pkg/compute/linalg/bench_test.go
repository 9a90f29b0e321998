package linalg

import (
	"fmt"
	"testing"
)

func BenchmarkInvert(b *testing.B) {
	const n = 3700
	a := RandomDense(n, n, 1)
	for i := range n {
		a.Row(i)[i] = n
	}
	for b.Loop() { // an inverse is positive definite too
		if err := Invert(b.Context(), a); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(n*n*n*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}

func BenchmarkSketchBound(b *testing.B) {
	for _, rows := range []int{3700, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			table, bias, out := RandomDense(rows, 64, 1), RandomDense(1, rows, 2).Data, make([]float32, rows)
			s := sketchOrSkip(b, table)
			for b.Loop() {
				s.Bound(table.Row(0), bias, out)
			}
		})
	}
}

func BenchmarkOrthonormalize(b *testing.B) {
	a := RandomDense(6000, 40, 1)
	for b.Loop() {
		Orthonormalize(a)
	}
}
