package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	. "github.com/usher-rec/usher/pkg/compute/kernel/gen/simd"
)

// panel is the number of rows factorised together. Each panel leaves a 4 × 4 record of its pivots:
// row 0 holds the reciprocals of U's diagonal, and row r the multiples of earlier rows that row r lost.
const panel = 4

func record(pivots reg.Register, row, col int) Mem {
	return Mem{Base: pivots, Disp: 4 * (panel*row + col)}
}

// factorise is a left-looking Cholesky factorisation A = UᵀU, which also solves Uᵀy = b.
func factorise(s Set) {
	f := factoriser{Set: s, stride: Stride("stride"), top: Index(), rows: Int("a"), pivots: Int("pivots"), ofB: AllocLocal(4 * panel)}
	Label("panel")
	f.subtractEarlierRows()
	f.pivot()
	f.eliminate()
	LEAQ(Mem{Base: f.rows, Index: f.stride, Scale: panel}, f.rows)
	ADDQ(U8(4*panel*panel), f.pivots)
	ADDQ(U8(panel), f.top)
	CMPQ(f.top, Int("n"))
	JL(LabelRef("panel"))
	finish()
}

type factoriser struct {
	Set
	stride            reg.GPVirtual // in bytes
	top, rows, pivots reg.GPVirtual // the panel's first row, its address, and its record
	ofB               Mem           // the multiples of the panel's rows that b loses
}

// panelRows addresses four rows from a column on.
func panelRows(rows, stride, column reg.GPVirtual) [panel]Mem {
	upper, lower := GP64(), GP64()
	LEAQ(At(rows, column), upper)
	LEAQ(Mem{Base: upper, Index: stride, Scale: 2}, lower)
	return [panel]Mem{{Base: upper}, {Base: upper, Index: stride, Scale: 1}, {Base: lower}, {Base: lower, Index: stride, Scale: 1}}
}

// firstColumn is the start of the vector that holds the diagonal.
func (f factoriser) firstColumn() reg.GPVirtual {
	column := Copy(f.top)
	ANDQ(I8(-f.Lanes), column)
	return column
}

func (f factoriser) subtractEarlierRows() {
	TESTQ(f.top, f.top)
	JZ(LabelRef("subtracted"))
	column := f.firstColumn()
	for vectors := 3; vectors > 0; vectors-- {
		name := fmt.Sprint("strip", vectors)
		Steps(name, column, Int("stride"), vectors*f.Lanes, func() {
			rows := panelRows(f.rows, f.stride, column)
			var sums [panel][]reg.VecVirtual
			for r, row := range rows {
				sums[r] = f.Loads(row, vectors, nil)
			}
			earlier := Int("a")
			Label(name + "_k")
			across := f.Loads(At(earlier, column), vectors, nil)
			for r := range sums {
				factor := f.Broadcast(At(earlier, f.top).Offset(4 * r))
				for v, sum := range sums[r] {
					VFNMADD231PS(across[v], factor, sum)
				}
			}
			ADDQ(f.stride, earlier)
			CMPQ(earlier, f.rows)
			JB(LabelRef(name + "_k"))
			for r, row := range rows {
				for v, sum := range sums[r] {
					f.Store(sum, row.Offset(v*f.Bytes()), nil)
				}
			}
		})
	}
	Label("subtracted")
}

// pivot eliminates within the diagonal block, with b as a fifth column. Square roots stay off the
// chain from one pivot to the next.
func (f factoriser) pivot() {
	var block [panel][panel + 1]reg.VecVirtual
	b := Int("b")
	for r, row := range panelRows(f.rows, f.stride, f.top) {
		for c := r; c <= panel; c++ {
			from := row.Offset(4 * c)
			if c == panel {
				from = At(b, f.top).Offset(4 * r)
			}
			block[r][c] = XMM()
			VMOVSS(from, block[r][c])
		}
	}
	const one, largest = 0x3f800000, 0x7f7fffff
	for r, row := range block {
		reciprocal, bits, spare := row[r], GP32(), XMM()
		MOVL(U32(one), bits)
		VMOVD(bits, spare)
		VDIVSS(reciprocal, spare, reciprocal)
		for c := r + 1; c <= panel; c++ {
			VMULSS(reciprocal, row[c], spare)
			VMOVSS(spare, f.multiple(c, r))
			for later := c; c < panel && later <= panel; later++ {
				VFNMADD231SS(spare, row[later], block[c][later])
			}
		}
		VMOVD(reciprocal, bits)
		DECL(bits)
		CMPL(bits, U32(largest))
		JAE(LabelRef("failed")) // not positive and finite
		VSQRTSS(reciprocal, reciprocal, reciprocal)
		VMOVSS(reciprocal, record(f.pivots, 0, r))
		VMULSS(reciprocal, row[panel], spare)
		VMOVSS(spare, At(Int("y"), f.top).Offset(4*r))
	}
}

// multiple addresses how much of row earlier is taken from row r. Row 4 is b.
func (f factoriser) multiple(r, earlier int) Mem {
	if r == panel {
		return f.ofB.Offset(4 * earlier)
	}
	return record(f.pivots, r, earlier)
}

// eliminate repeats pivot's steps along the whole rows.
func (f factoriser) eliminate() {
	column, b := f.firstColumn(), Int("b")
	Steps("eliminate", column, Int("stride"), f.Lanes, func() {
		rows := panelRows(f.rows, f.stride, column)
		var unscaled []reg.VecVirtual
		for r, at := range append(rows[:], At(b, column)) {
			row := f.Load(at, nil)
			for earlier, values := range unscaled {
				VFNMADD231PS(f.Broadcast(f.multiple(r, earlier)), values, row)
			}
			if unscaled = append(unscaled, row); r < panel {
				scaled := f.Broadcast(record(f.pivots, 0, r))
				VMULPS(row, scaled, scaled)
				row = scaled
			}
			f.Store(row, at, nil)
		}
	})
}

// substitute solves U·x = y in place. It works four values at a time, since a wider load would have
// to wait for the stores of the panel before.
func substitute(Set) {
	stride, y, pivots := Stride("stride"), Int("y"), GP64()
	last := Int("n")
	DECQ(last)
	ANDQ(I8(-panel), last)
	top, rows := Copy(last), Copy(last)
	IMULQ(stride, rows)
	ADDQ(Int("a"), rows)
	IMUL3Q(U8(4*panel), last, pivots)
	ADDQ(Int("pivots"), pivots)

	Label("panel")
	var sums [panel]reg.VecVirtual
	for r := range sums {
		sums[r] = XMM()
		VXORPS(sums[r], sums[r], sums[r])
	}
	column, x := Copy(last), XMM()
	JMP(LabelRef("next"))
	Label("columns")
	VMOVUPS(At(y, column), x)
	for r, row := range panelRows(rows, stride, column) {
		VFNMADD231PS(row, x, sums[r])
	}
	SUBQ(U8(panel), column)
	Label("next")
	CMPQ(column, top)
	JG(LabelRef("columns"))

	VHADDPS(sums[1], sums[0], sums[0])
	VHADDPS(sums[3], sums[2], sums[2])
	VHADDPS(sums[2], sums[0], x)
	VADDPS(At(y, top), x, x)
	VMULPS(record(pivots, 0, 0), x, x)
	for r := panel - 1; r > 0; r-- {
		solved := XMM()
		VPERMILPS(U8(r*0x55), x, solved)
		VFNMADD231PS(record(pivots, r, 0), solved, x)
	}
	VMOVUPS(x, At(y, top))
	for range panel {
		SUBQ(stride, rows)
	}
	SUBQ(U8(4*panel*panel), pivots)
	SUBQ(U8(panel), top)
	JGE(LabelRef("panel"))
	RET()
}
