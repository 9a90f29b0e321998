package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	. "github.com/usher-rec/usher/pkg/compute/kernel/gen/simd"
)

// rowStart returns the index at which the j-th listed row of a table starts. The list is the parameter
// named for the table, and counts upward if nil. A row outside the table fails the kernel.
func rowStart(table string, j, width reg.Register) reg.GPVirtual {
	start, index := Copy(j), Base(table+"Index")
	TESTQ(index, index)
	JZ(LabelRef(table + "_found"))
	MOVL(At(index, j), start.As32()) // a negative row becomes a huge one
	Label(table + "_found")
	IMULQ(width, start)
	room := Len(table)
	SUBQ(start, room)
	CMPQ(room, width)
	JL(LabelRef("outside"))
	return start
}

func address(table string, start reg.Register) reg.GPVirtual {
	base := Base(table)
	LEAQ(At(base, start), base)
	return base
}

func row(table string, j, width reg.Register) reg.GPVirtual {
	return address(table, rowStart(table, j, width))
}

// eachRow is a whole kernel that runs body for each j below n, and reports whether all rows were in range.
func eachRow(n reg.Register, body func(j, width reg.Register)) {
	j, width := Index(), Int("width")
	Steps("rows", j, n, 1, func() { body(j, width) })
	Label("outside")
	done := GP8()
	CMPQ(j, n)
	SETEQ(done)
	Store(done, ReturnIndex(0))
	Leave()
}

func axpyRows(s Set) {
	eachRow(Len("alpha"), func(j, width reg.Register) {
		alpha, x, y := s.Broadcast(At(Base("alpha"), j)), row("x", j, width), row("y", j, width)
		eachVector(s, width, func(at func(reg.Register) Mem, mask Mask) {
			sum := s.Load(at(y), mask)
			VFMADD231PS(s.Operand(at(x), mask), alpha, sum)
			s.Store(sum, at(y), mask)
		})
	})
}

func mulAddRows(s Set) {
	eachRow(Int("n"), func(j, width reg.Register) {
		a, b, y := row("a", j, width), row("b", j, width), row("y", j, width)
		eachVector(s, width, func(at func(reg.Register) Mem, mask Mask) {
			sum := s.Load(at(y), mask)
			VFMADD231PS(s.Operand(at(a), mask), s.Load(at(b), mask), sum)
			s.Store(sum, at(y), mask)
		})
	})
}

func adaptRows(s Set) {
	keepFirst, addFirst := s.Float("keepFirst"), s.Float("addFirst")
	keepSecond, addSecond := s.Float("keepSecond"), s.Float("addSecond")
	epsilon, floor, floorSquared := s.Float("epsilon"), s.Float("floor"), s.Vec()
	VMULPS(floor, floor, floorSquared)
	gradient := Base("gradient")
	eachRow(Len("rate"), func(j, width reg.Register) {
		prefetchMoments(j, width)
		rate, start := s.Broadcast(At(Base("rate"), j)), rowStart("x", j, width)
		x, first, second := address("x", start), address("first", start), address("second", start)
		eachVector(s, width, func(at func(reg.Register) Mem, mask Mask) {
			mean, square := s.Load(at(gradient), mask), s.Vec()
			VMULPS(mean, mean, square)
			VFMADD213PS(floor, addFirst, mean)
			VFMADD231PS(s.Operand(at(first), mask), keepFirst, mean)
			s.Store(mean, at(first), mask)
			VFMADD213PS(floorSquared, addSecond, square)
			VFMADD231PS(s.Operand(at(second), mask), keepSecond, square)
			s.Store(square, at(second), mask)
			VSQRTPS(square, square)
			VADDPS(epsilon, square, square)
			VDIVPS(square, mean, mean)
			VFMADD213PS(s.Operand(at(x), mask), rate, mean)
			s.Store(mean, at(x), mask)
		})
		LEAQ(At(gradient, width), gradient)
	})
}

// prefetchMoments asks for the first two cache lines of a later row's moments, since a row's
// arithmetic is too long for the processor to look that far ahead itself.
func prefetchMoments(j, width reg.Register) {
	const ahead = 8
	start, index := GP64(), Base("xIndex")
	LEAQ(Mem{Base: j, Disp: ahead}, start)
	CMPQ(start, Len("xIndex"))
	JGE(LabelRef("prefetched"))
	MOVL(At(index, start), start.As32())
	IMULQ(width, start)
	for _, table := range []string{"first", "second"} {
		row := At(Base(table), start)
		PREFETCHT0(row)
		PREFETCHT0(row.Offset(64))
	}
	Label("prefetched")
}
