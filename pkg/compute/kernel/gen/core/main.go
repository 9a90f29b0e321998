// Command core generates the kernels that every model shares.
package main

import "github.com/usher-rec/usher/pkg/compute/kernel/gen/simd"

func main() {
	simd.Emit("core",
		simd.Kernel{Name: "dot", Signature: "(x, y []float32) float32", Body: dot, NEON: true},
		simd.Kernel{Name: "axpy", Signature: "(alpha float32, x, y []float32)", Body: axpy, NEON: true},
		simd.Kernel{Name: "nextAtLeast", Signature: "(values []float32, threshold float32) int", Body: nextAtLeast},
		simd.Kernel{Name: "scan", Signature: "(query, table, out []float32)", Body: scan, NEON: true},
		simd.Kernel{Name: "scanRows", Signature: "(query, table []float32, rows []int32, out []float32) bool", Body: scanRows},
		simd.Kernel{Name: "addRows", Signature: "(table []float32, rows []int32, weights, sum []float32) bool", Body: addRows},
		simd.Kernel{
			Name: "gemm", Body: gemm, NEON: true,
			Signature: "(m, n, k int, a *float32, aRow, aCol int, b *float32, bRow int, c *float32, cRow int, sign float32, keep bool)",
		},
		simd.Kernel{
			Name: "addOuter", Body: addOuter,
			Signature: "(n, stride int, a, b *float32, table []float32, count int, rows []int32, weights, targets []float32) bool",
		},
		simd.Kernel{Name: "factorise", Signature: "(n, stride int, a, b, y, pivots *float32) bool", Body: factorise},
		simd.Kernel{Name: "substitute", Signature: "(n, stride int, a, y, pivots *float32)", Body: substitute},
		simd.Kernel{
			Name: "scanBytes", Body: scanBytes,
			Signature: "(query []int8, codes []uint8, scales, bias, out []float32, start int32, gain, slack, offset float32)",
		},
	)
}
