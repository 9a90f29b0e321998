package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	. "github.com/usher-rec/usher/pkg/compute/kernel/gen/simd"
)

// gemm walks C in strips of columns, widest first, and down each strip in tiles that fill the registers.
func gemm(s Set) {
	g := product{Set: s, aRow: Stride("aRow"), aCol: Stride("aCol"), bRow: Stride("bRow"), column: Index()}
	heights := []int{1: 8, 2: 6} // by the number of vectors across
	if s.Wide() {
		heights = []int{1: 8, 2: 8, 3: 8, 4: 6}
	}
	for vectors := len(heights) - 1; vectors > 0; vectors-- {
		name := fmt.Sprint("strip", vectors)
		Label(name)
		left := Int("n")
		SUBQ(g.column, left)
		JZ(LabelRef("done"))
		CMPQ(left, U32(vectors*s.Lanes))
		JL(LabelRef(name + "_done"))
		g.strip(name, heights[vectors], vectors, nil)
		ADDQ(U32(vectors*s.Lanes), g.column)
		JMP(LabelRef(name))
		Label(name + "_done")
	}
	left := Int("n")
	SUBQ(g.column, left)
	g.strip("edge", heights[1], 1, s.FirstLanes(left))
	Label("done")
	Leave()
}

type product struct {
	Set
	aRow, aCol, bRow reg.GPVirtual // in bytes
	column           reg.GPVirtual // where the strip starts
}

func (g product) strip(name string, tallest, vectors int, mask Mask) {
	a, c, rows := Int("a"), Int("c"), Int("m")
	LEAQ(At(c, g.column), c)
	for _, height := range []int{tallest, 4, 2, 1} {
		name := fmt.Sprint(name, "_rows", height)
		Label(name)
		CMPQ(rows, U8(height))
		JL(LabelRef(name + "_done"))
		if height == tallest && mask == nil {
			g.prefetch(name, c, height, vectors)
		}
		g.store(name, g.tile(name, a, height, vectors, mask), c, mask)
		step := GP64()
		IMUL3Q(U8(height), g.aRow, step)
		ADDQ(step, a)
		SUBQ(U8(height), rows)
		JMP(LabelRef(name))
		Label(name + "_done")
	}
}

// prefetch asks for a tile of C when the tile is deep, as those of a matrix beyond the cache are.
func (g product) prefetch(name string, c reg.GPVirtual, height, vectors int) {
	const deep, cacheLine = 96, 64
	CMPQ(Int("k"), U8(deep))
	JL(LabelRef(name + "_fetched"))
	row, cRow := Copy(c), Stride("cRow")
	for range height {
		for at := 0; at < vectors*g.Bytes(); at += cacheLine {
			PREFETCHT0(Mem{Base: row, Disp: at})
		}
		PREFETCHT0(Mem{Base: row, Disp: vectors*g.Bytes() - 1})
		ADDQ(cRow, row)
	}
	Label(name + "_fetched")
}

// tile returns height rows of A·B, each entry summed in the order of k.
func (g product) tile(name string, a reg.GPVirtual, height, vectors int, mask Mask) [][]reg.VecVirtual {
	sums := make([][]reg.VecVirtual, height)
	for r := range sums {
		sums[r] = g.Zeros(vectors)
	}
	b, k := Int("b"), Int("k")
	LEAQ(At(b, g.column), b)
	// Each pointer into A serves three rows.
	pointers := []reg.GPVirtual{Copy(a)}
	for r := 3; r < height; r += 3 {
		next := GP64()
		LEAQ(Mem{Base: pointers[r/3-1], Index: g.aRow, Scale: 2}, next)
		ADDQ(g.aRow, next)
		pointers = append(pointers, next)
	}
	Label(name + "_k")
	across := g.Loads(Mem{Base: b}, vectors, mask)
	for r, row := range sums {
		entry := Mem{Base: pointers[r/3]}
		if r%3 > 0 {
			entry.Index, entry.Scale = g.aRow, uint8(r%3)
		}
		factor := g.Broadcast(entry)
		for v, sum := range row {
			VFMADD231PS(across[v], factor, sum)
		}
	}
	for _, pointer := range pointers {
		ADDQ(g.aCol, pointer)
	}
	ADDQ(g.bRow, b)
	DECQ(k)
	JNZ(LabelRef(name + "_k"))
	return sums
}

// store writes a tile to C, and moves c down past it.
func (g product) store(name string, sums [][]reg.VecVirtual, c reg.GPVirtual, mask Mask) {
	cRow, keep := Stride("cRow"), GP8()
	write := func(prepare func(sum reg.VecVirtual, at Mem)) {
		for _, row := range sums {
			for v, sum := range row {
				at := Mem{Base: c, Disp: v * g.Bytes()}
				prepare(sum, at)
				g.Store(sum, at, mask)
			}
			ADDQ(cRow, c)
		}
	}
	Load(Param("keep"), keep)
	TESTB(keep, keep)
	JNZ(LabelRef(name + "_keep"))
	write(func(reg.VecVirtual, Mem) {})
	JMP(LabelRef(name + "_stored"))
	Label(name + "_keep")
	sign := g.Float("sign")
	write(func(sum reg.VecVirtual, at Mem) { VFMADD213PS(g.Operand(at, mask), sign, sum) })
	Label(name + "_stored")
}
