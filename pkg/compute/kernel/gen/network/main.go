// Command network generates the vector steps of training and running a neural network.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	. "github.com/usher-rec/usher/pkg/compute/kernel/gen/simd"
)

func main() {
	Emit("network",
		Kernel{Name: "rectify", Signature: "(bias, x []float32)", Body: rectify},
		Kernel{Name: "gate", Signature: "(scale float32, output, delta, sum []float32)", Body: gate},
		Kernel{Name: "multiply", Signature: "(by, x []float32)", Body: multiply},
		Kernel{
			Name: "axpyRows", Body: axpyRows,
			Signature: "(width int, alpha, x []float32, xIndex []int32, y []float32, yIndex []int32) bool",
		},
		Kernel{
			Name: "mulAddRows", Body: mulAddRows,
			Signature: "(width, n int, a []float32, aIndex []int32, b []float32, bIndex []int32, " +
				"y []float32, yIndex []int32) bool",
		},
		Kernel{
			Name: "adaptRows", Body: adaptRows,
			Signature: "(width int, keepFirst, addFirst, keepSecond, addSecond, epsilon, floor float32, " +
				"rate, gradient, first, second, x []float32, xIndex []int32) bool",
		},
	)
}

// across runs body over the columns from 0 to width: on groups of vectors, and then on single ones.
func across(s Set, width reg.Register, body func(name string, column reg.Register, vectors int, mask Mask)) {
	column, group := Index(), 32/s.Lanes
	Steps("group", column, width, group*s.Lanes, func() { body("group", column, group, nil) })
	s.Each("single", column, width, func(mask Mask) { body(fmt.Sprint("single_", mask != nil), column, 1, mask) })
}

// down runs body with the index of a column's entry in each row of a table that is not empty.
func down(name string, column, width, size reg.Register, body func(at reg.Register)) {
	at := Copy(column)
	Label(name + "_row")
	body(at)
	ADDQ(width, at)
	CMPQ(at, size)
	JL(LabelRef(name + "_row"))
}

func loadAll(s Set, from Mem, vectors int, mask Mask) []reg.VecVirtual {
	loaded := make([]reg.VecVirtual, vectors)
	for v := range loaded {
		loaded[v] = s.Load(from.Offset(v*s.Bytes()), mask)
	}
	return loaded
}

func rectify(s Set) {
	bias, x, width, size, zero := Base("bias"), Base("x"), Len("bias"), Len("x"), s.Zero()
	across(s, width, func(name string, column reg.Register, vectors int, mask Mask) {
		biases := loadAll(s, At(bias, column), vectors, mask)
		down(name, column, width, size, func(at reg.Register) {
			for v, value := range loadAll(s, At(x, at), vectors, mask) {
				VADDPS(biases[v], value, value)
				VMAXPS(zero, value, value) // NaN gives zero
				s.Store(value, At(x, at).Offset(v*s.Bytes()), mask)
			}
		})
	})
	Leave()
}

func gate(s Set) {
	const less = U8(0x11) // false for NaN
	output, delta, sum, width, size := Base("output"), Base("delta"), Base("sum"), Len("sum"), Len("delta")
	scale, zero := s.Float("scale"), s.Zero()
	across(s, width, func(name string, column reg.Register, vectors int, mask Mask) {
		sums := loadAll(s, At(sum, column), vectors, mask)
		down(name, column, width, size, func(at reg.Register) {
			for v := range sums {
				from := s.Operand(At(output, at).Offset(v*s.Bytes()), mask)
				to, passed := At(delta, at).Offset(v*s.Bytes()), s.Vec()
				if s.Wide() {
					open := K()
					VCMPPS(less, from, zero, open)
					VMULPS_Z(s.Operand(to, mask), scale, open, passed)
				} else {
					open := s.Vec()
					VCMPPS(less, from, zero, open)
					VMULPS(s.Operand(to, mask), scale, passed)
					VANDPS(open, passed, passed)
				}
				s.Store(passed, to, mask)
				VADDPS(passed, sums[v], sums[v])
			}
		})
		for v := range sums {
			s.Store(sums[v], At(sum, column).Offset(v*s.Bytes()), mask)
		}
	})
	Leave()
}

func multiply(s Set) {
	by, x := Base("by"), Base("x")
	eachVector(s, Len("x"), func(at func(reg.Register) Mem, mask Mask) {
		value := s.Load(at(x), mask)
		VMULPS(s.Operand(at(by), mask), value, value)
		s.Store(value, at(x), mask)
	})
	Leave()
}

// eachVector runs body on each vector of a row; at gives the vector's address in the row at a base.
func eachVector(s Set, width reg.Register, body func(at func(base reg.Register) Mem, mask Mask)) {
	across(s, width, func(_ string, column reg.Register, vectors int, mask Mask) {
		for v := range vectors {
			body(func(base reg.Register) Mem { return At(base, column).Offset(v * s.Bytes()) }, mask)
		}
	})
}
