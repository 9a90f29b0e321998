package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	. "github.com/usher-rec/usher/pkg/compute/kernel/gen/simd"
)

// scanBytes gives each row a lane, so that no sum has to cross lanes. It runs at the speed of the
// second cache, which leaves nothing for VNNI to gain.
func scanBytes(s Set) {
	const block, group, fetchAhead = 32, 4, 4096
	query, width, codes, row := Base("query"), Len("query"), Base("codes"), Index()
	scales, bias, out := Base("scales"), Base("bias"), Base("out")
	gain, slack, offset := s.Float("gain"), s.Float("slack"), s.Float("offset")
	start, ones := s.Float("start"), s.Integer(0x00010001)
	Steps("block", row, Len("out"), block, func() {
		sums, column := s.Zeros(block/s.Lanes), Index()
		Label("group")
		q := s.Broadcast(Mem{Base: query, Index: column, Scale: 1})
		for v, sum := range sums {
			at := Mem{Base: codes, Disp: v * s.Bytes()}
			if at.Disp%64 == 0 {
				PREFETCHT0(at.Offset(fetchAhead))
			}
			products := s.Load(at, nil)
			VPMADDUBSW(q, products, products)
			VPMADDWD(ones, products, products)
			VPADDD(products, sum, sum)
		}
		ADDQ(U32(block*group), codes)
		ADDQ(U8(group), column)
		CMPQ(column, width)
		JL(LabelRef("group"))
		for v, sum := range sums {
			VPADDD(start, sum, sum)
			VCVTDQ2PS(sum, sum)
			VFMADD213PS(slack, gain, sum)
			VFMADD132PS(At(scales, row).Offset(v*s.Bytes()), offset, sum)
			VADDPS(At(bias, row).Offset(v*s.Bytes()), sum, sum)
			s.Store(sum, At(out, row).Offset(v*s.Bytes()), nil)
		}
	})
	Leave()
}
