package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	. "github.com/usher-rec/usher/pkg/compute/kernel/gen/simd"
)

// table finds the rows that the parameter rows lists in the parameter table.
type table struct{ base, rows, width, lastStart reg.GPVirtual }

func newTable(width reg.GPVirtual) table {
	t := table{Base("table"), Base("rows"), width, Len("table")}
	SUBQ(width, t.lastStart)
	JL(LabelRef("failed"))
	return t
}

// row returns the address of row rows[j+ahead], or jumps to the failing end that finish writes.
func (t table) row(j reg.Register, ahead int) reg.GPVirtual {
	offset := t.offset(j, ahead)
	CMPQ(offset, t.lastStart)
	JA(LabelRef("failed"))
	return t.address(offset)
}

func (t table) offset(j reg.Register, ahead int) reg.GPVirtual {
	offset := GP64()
	MOVLQSX(At(t.rows, j).Offset(4*ahead), offset)
	IMULQ(t.width, offset)
	return offset
}

func (t table) address(offset reg.GPVirtual) reg.GPVirtual {
	LEAQ(At(t.base, offset), offset)
	return offset
}

// finish ends a kernel that reports success.
func finish() {
	leaveWith := func(ok U8) {
		result := GP8()
		MOVB(ok, result)
		Store(result, ReturnIndex(0))
		Leave()
	}
	leaveWith(1)
	Label("failed")
	leaveWith(0)
}

// splitWidth returns where the last vector of a row starts, and its mask. The row is not empty.
func splitWidth(s Set, width reg.GPVirtual) (reg.GPVirtual, Mask) {
	whole, left := GP64(), Copy(width)
	LEAQ(Mem{Base: width, Disp: -1}, whole)
	ANDQ(I8(-s.Lanes), whole)
	SUBQ(whole, left)
	return whole, s.FirstLanes(left)
}

func scan(s Set) {
	next, width := Base("table"), Len("query")
	dotRows(s, width, func(reg.Register, int) reg.GPVirtual {
		row := Copy(next)
		LEAQ(At(next, width), next)
		return row
	})
	Leave()
}

func scanRows(s Set) {
	t := newTable(Len("query"))
	dotRows(s, t.width, t.row)
	finish()
}

// dotRows takes rows four at a time and then singly, adding in the same order either way.
func dotRows(s Set, width reg.GPVirtual, row func(j reg.Register, ahead int) reg.GPVirtual) {
	query, j := Base("query"), Index()
	whole, tail := splitWidth(s, width)
	queryTail := s.Load(At(query, whole), tail)
	for _, group := range []int{4, 1} {
		name := fmt.Sprint("rows", group)
		Steps(name, j, Len("out"), group, func() {
			rows, sums := make([]reg.GPVirtual, group), make([]reg.VecVirtual, group)
			for r := range rows {
				rows[r] = row(j, r)
				sums[r] = s.Load(At(rows[r], whole), tail)
				VMULPS(queryTail, sums[r], sums[r])
			}
			i := Copy(whole)
			JMP(LabelRef(name + "_next"))
			Label(name + "_columns")
			q := s.Load(At(query, i), nil)
			for r := range rows {
				VFMADD231PS(At(rows[r], i), q, sums[r])
			}
			Label(name + "_next")
			SUBQ(U8(s.Lanes), i)
			JGE(LabelRef(name + "_columns"))
			if group == 1 {
				VMOVSS(s.Sum(sums[0]), At(Base("out"), j))
			} else {
				VMOVUPS(s.Sums([4]reg.VecVirtual(sums)), At(Base("out"), j))
			}
		})
	}
}

// addRows holds up to eight vectors of the sum in registers through one pass over the rows.
func addRows(s Set) {
	const most = 8
	t := newTable(Len("sum"))
	sum, weights, count := Base("sum"), Base("weights"), Len("rows")
	left := Copy(t.width)
	Label("strip")
	for vectors := 1; vectors < most; vectors++ {
		CMPQ(left, U32(vectors*s.Lanes))
		JLE(LabelRef(fmt.Sprint("strip", vectors)))
	}
	for vectors := most; vectors > 0; vectors-- {
		name := fmt.Sprint("strip", vectors)
		Label(name)
		last := GP64()
		LEAQ(Mem{Base: left, Disp: -(vectors - 1) * s.Lanes}, last)
		masks, sums := make([]Mask, vectors), make([]reg.VecVirtual, vectors)
		masks[vectors-1] = s.UpToLanes(last)
		for v := range sums {
			sums[v] = s.Load(Mem{Base: sum, Disp: v * s.Bytes()}, masks[v])
		}
		j := Index()
		Steps(name+"_rows", j, count, 1, func() {
			row, weight := t.row(j, 0), s.Broadcast(At(weights, j))
			for v := range sums {
				VFMADD231PS(s.Operand(Mem{Base: row, Disp: v * s.Bytes()}, masks[v]), weight, sums[v])
			}
		})
		for v := range sums {
			s.Store(sums[v], Mem{Base: sum, Disp: v * s.Bytes()}, masks[v])
		}
		JMP(LabelRef("next"))
	}
	Label("next")
	ADDQ(U32(most*s.Bytes()), sum)
	ADDQ(U32(most*s.Bytes()), t.base)
	SUBQ(U32(most*s.Lanes), left)
	JG(LabelRef("strip"))
	finish()
}
