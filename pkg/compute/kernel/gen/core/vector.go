package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	. "github.com/usher-rec/usher/pkg/compute/kernel/gen/simd"
)

const unroll = 4

func dot(s Set) {
	x, y, n, i := Base("x"), Base("y"), Len("x"), Index()
	sums := s.Zeros(unroll)
	Steps("block", i, n, unroll*s.Lanes, func() {
		for v, sum := range sums {
			VFMADD231PS(At(y, i).Offset(v*s.Bytes()), s.Load(At(x, i).Offset(v*s.Bytes()), nil), sum)
		}
	})
	VADDPS(sums[1], sums[0], sums[0])
	VADDPS(sums[3], sums[2], sums[2])
	VADDPS(sums[2], sums[0], sums[0])
	s.Each("rest", i, n, func(mask Mask) { VFMADD231PS(s.Operand(At(y, i), mask), s.Load(At(x, i), mask), sums[0]) })
	sum := s.Sum(sums[0])
	VZEROUPPER() // before Store, whose SSE instruction would stall on older processors
	Store(sum, ReturnIndex(0))
	RET()
}

func axpy(s Set) {
	alpha, x, y, n, i := s.Float("alpha"), Base("x"), Base("y"), Len("x"), Index()
	step := func(offset int, mask Mask) {
		sum := s.Load(At(y, i).Offset(offset), mask)
		VFMADD231PS(s.Operand(At(x, i).Offset(offset), mask), alpha, sum)
		s.Store(sum, At(y, i).Offset(offset), mask)
	}
	Steps("block", i, n, unroll*s.Lanes, func() {
		for v := range unroll {
			step(v*s.Bytes(), nil)
		}
	})
	s.Each("rest", i, n, func(mask Mask) { step(0, mask) })
	Leave()
}

func nextAtLeast(s Set) {
	const lessOrEqual = U8(0x12) // false for NaN
	threshold, values, n, i, hits := s.Float("threshold"), Base("values"), Len("values"), Index(), GP32()
	compare := func(vectors int, mask Mask) {
		var reached Op
		for v := range vectors {
			one := Op(YMM())
			if s.Wide() {
				one = K()
			}
			VCMPPS(lessOrEqual, s.Operand(At(values, i).Offset(v*s.Bytes()), mask), threshold, one)
			switch {
			case v == 0:
				reached = one
			case s.Wide():
				KORW(one, reached, reached)
			default:
				VORPS(one, reached, reached)
			}
		}
		if s.Wide() {
			KMOVW(reached, hits)
		} else {
			VMOVMSKPS(reached, hits)
		}
		TESTL(hits, hits)
	}
	Steps("block", i, n, unroll*s.Lanes, func() {
		compare(unroll, nil)
		JNZ(LabelRef("block_done"))
	})
	s.Each("rest", i, n, func(mask Mask) {
		compare(1, mask)
		JNZ(LabelRef("found"))
	})
	Store(n, ReturnIndex(0))
	Leave()

	Label("found")
	Comment("A masked lane reads as zero, so the first of them may be the hit: its index is the length.")
	BSFL(hits, hits)
	ADDQ(hits.As64(), i)
	Store(i, ReturnIndex(0))
	Leave()
}
