// Command moments generates the kernel behind Pearson's correlation of sparse rows.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/usher-rec/usher/pkg/compute/kernel/gen/simd"
)

func main() {
	simd.Emit("moments", simd.Kernel{
		Name: "addMoments", Body: addMoments,
		Signature: "(terms *[24]float32, rows []int32, ys []float32, table *float32, tableRows int) bool",
	})
}

// A row is eight floats, so both sets use YMM registers.
func addMoments(simd.Set) {
	terms, table, limit := simd.Int("terms"), simd.Int("table"), simd.Int("tableRows")
	rows, ys, n, j := simd.Base("rows"), simd.Base("ys"), simd.Len("rows"), simd.Index()
	constant, linear, square := YMM(), YMM(), YMM()
	VMOVUPS(Mem{Base: terms}, constant)
	VMOVUPS(Mem{Base: terms, Disp: 32}, linear)
	VMOVUPS(Mem{Base: terms, Disp: 64}, square)
	simd.Steps("row", j, n, 1, func() {
		row, y, sum := GP64(), YMM(), YMM()
		MOVLQSX(simd.At(rows, j), row)
		CMPQ(row, limit)
		JCC(LabelRef("leave"))
		SHLQ(U8(5), row)
		VBROADCASTSS(simd.At(ys, j), y)
		VMOVAPS(linear, sum)
		VFMADD231PS(square, y, sum)
		VFMADD213PS(constant, y, sum)
		VADDPS(Mem{Base: table, Index: row, Scale: 1}, sum, sum)
		VMOVUPS(sum, Mem{Base: table, Index: row, Scale: 1})
	})
	Label("leave")
	done := GP8()
	CMPQ(j, n)
	SETEQ(done)
	Store(done, ReturnIndex(0))
	simd.Leave()
}
