package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	. "github.com/usher-rec/usher/pkg/compute/kernel/gen/simd"
)

// lookahead is how many rows before its use a row is fetched.
const lookahead = 32

// addOuter covers the upper triangle with tiles one vector wide, and passes over the first count rows
// once for each. The top tiles meet each value first, so they check indices, prefetch and build b.
func addOuter(s Set) {
	o := outer{Set: s, table: newTable(Int("n")), top: Index()}
	o.prefetchFirstRows()
	for _, first := range []bool{true, false} {
		for height := s.Lanes; height > 0; height /= 2 {
			name := fmt.Sprintf("band%d_%t", height, first)
			Label(name)
			left := Copy(o.width)
			SUBQ(o.top, left)
			JZ(LabelRef("done"))
			CMPQ(left, U8(height))
			JL(LabelRef(name + "_done"))
			o.band(name, height, first)
			ADDQ(U8(height), o.top)
			JMP(LabelRef(fmt.Sprintf("band%d_false", height)))
			Label(name + "_done")
		}
	}
	Label("done")
	finish()
}

type outer struct {
	Set
	table
	top reg.GPVirtual // the band's first row of A
}

func (o outer) band(name string, height int, first bool) {
	column := Copy(o.top)
	ANDQ(I8(-o.Lanes), column)
	Label(name + "_tile")
	left := Copy(o.width)
	SUBQ(column, left)
	mask := o.UpToLanes(left)
	var sums []reg.VecVirtual
	o.eachRow(column, height, func(_ int, at Mem) { sums = append(sums, o.Load(at, nil)) })
	var b reg.VecVirtual
	if first {
		b = o.Load(At(Int("b"), column), nil)
	}

	j, count, weights := Index(), Int("count"), Base("weights")
	Label(name + "_rows")
	var row reg.GPVirtual
	if first {
		o.prefetch(j, column)
		row = o.row(j, 0)
	} else {
		row = o.address(o.offset(j, 0))
	}
	across := o.Load(At(row, column), mask)
	if first {
		VFMADD231PS(o.Broadcast(At(Base("targets"), j)), across, b)
	} else {
		LEAQ(At(row, o.top), row)
	}
	VMULPS(o.Broadcast(At(weights, j)), across, across)
	for r, sum := range sums {
		o.AddScaled(sum, Mem{Base: row, Disp: 4 * r}, across)
	}
	INCQ(j)
	CMPQ(j, count)
	JL(LabelRef(name + "_rows"))

	o.eachRow(column, height, func(r int, at Mem) { o.Store(sums[r], at, nil) })
	if first {
		o.Store(b, At(Int("b"), column), nil)
	}
	ADDQ(U8(o.Lanes), column)
	CMPQ(column, o.width)
	JL(LabelRef(name + "_tile"))
}

// eachRow visits the rows of a tile of A.
func (o outer) eachRow(column reg.GPVirtual, height int, visit func(r int, at Mem)) {
	stride, at := Stride("stride"), Copy(o.top)
	IMULQ(stride, at)
	ADDQ(Int("a"), at)
	LEAQ(At(at, column), at)
	for r := range height {
		visit(r, Mem{Base: at})
		ADDQ(stride, at)
	}
}

// prefetchFirstRows asks for the rows that no lookahead reaches, which on sparse data are all of them.
func (o outer) prefetchFirstRows() {
	const cacheLine = 16
	j, end := Index(), Copy(U32(lookahead))
	count := Int("count")
	CMPQ(count, end)
	CMOVQLT(count, end)
	Steps("fetch", j, end, 1, func() {
		row, column := o.address(o.offset(j, 0)), Index()
		Label("fetch_line")
		PREFETCHT0(At(row, column))
		ADDQ(U8(cacheLine), column)
		CMPQ(column, o.width)
		JL(LabelRef("fetch_line"))
	})
}

// prefetch asks for this tile's part of a later row. A bad index does no harm: prefetching never faults.
func (o outer) prefetch(j, column reg.GPVirtual) {
	later := GP64()
	LEAQ(Mem{Base: j, Disp: lookahead}, later)
	CMPQ(later, Len("rows"))
	CMOVQGE(j, later)
	PREFETCHT0(At(o.address(o.offset(later, 0)), column))
}
