// Package simd writes each kernel once for both AVX2+FMA and AVX-512. A command beside it lists its
// kernels and calls Emit.
package simd

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Set is the instruction set that a kernel is being written for.
type Set struct {
	Name  string
	Lanes int // float32 values in a vector

	maskTable Mem
}

// Wide reports whether the set is AVX-512, which has 32 vector registers to AVX2's 16.
func (s Set) Wide() bool { return s.Lanes == 16 }

// Bytes is the size of a vector.
func (s Set) Bytes() int { return 4 * s.Lanes }

// Vec returns a new vector register.
func (s Set) Vec() reg.VecVirtual {
	if s.Wide() {
		return ZMM()
	}
	return YMM()
}

// Zero returns a new vector of zeros.
func (s Set) Zero() reg.VecVirtual {
	v := s.Vec()
	VXORPS(v, v, v)
	return v
}

// Zeros returns n new vectors of zeros.
func (s Set) Zeros(n int) []reg.VecVirtual {
	vectors := make([]reg.VecVirtual, n)
	for i := range vectors {
		vectors[i] = s.Zero()
	}
	return vectors
}

// Broadcast returns a new vector filled with the float32 in memory or in an XMM register.
func (s Set) Broadcast(from Op) reg.VecVirtual {
	v := s.Vec()
	VBROADCASTSS(from, v)
	return v
}

// Float returns a new vector filled with a float32 parameter, or the bits of an int32 one.
func (s Set) Float(param string) reg.VecVirtual {
	address, err := Param(param).Resolve()
	if err != nil {
		panic(err)
	}
	return s.Broadcast(address.Addr)
}

// Integer returns a new vector filled with a 32-bit constant.
func (s Set) Integer(value uint32) reg.VecVirtual {
	scalar, lane := GP32(), XMM()
	MOVL(U32(value), scalar)
	VMOVD(scalar, lane)
	return s.Broadcast(lane)
}

// Int loads a 64-bit parameter.
func Int(param string) reg.GPVirtual {
	r := GP64()
	Load(Param(param), r)
	return r
}

// Base loads the address of a slice parameter.
func Base(param string) reg.GPVirtual {
	r := GP64()
	Load(Param(param).Base(), r)
	return r
}

// Len loads the length of a slice parameter.
func Len(param string) reg.GPVirtual {
	r := GP64()
	Load(Param(param).Len(), r)
	return r
}

// Stride loads a parameter that counts float32 values, as bytes.
func Stride(param string) reg.GPVirtual {
	r := Int(param)
	SHLQ(U8(2), r)
	return r
}

// Copy returns a new register with the same value.
func Copy(from Op) reg.GPVirtual {
	r := GP64()
	MOVQ(from, r)
	return r
}

// At addresses the 4-byte value base[index].
func At(base, index reg.Register) Mem { return Mem{Base: base, Index: index, Scale: 4} }

// Mask selects the first lanes of a vector. The nil Mask selects them all.
type Mask Op

// FirstLanes returns the mask of the first count lanes, from none to all.
func (s Set) FirstLanes(count reg.Register) Mask {
	table, back := GP64(), Copy(count)
	LEAQ(s.maskTable, table)
	NEGQ(back)
	lanes := s.Vec()
	VMOVUPS(At(table, back).Offset(64), lanes)
	if !s.Wide() {
		return lanes
	}
	mask := K()
	VPMOVD2M(lanes, mask)
	return mask
}

// UpToLanes is FirstLanes for a count that may be more than all.
func (s Set) UpToLanes(count reg.Register) Mask {
	lanes := Copy(U32(s.Lanes))
	CMPQ(count, lanes)
	CMOVQLT(count, lanes)
	return s.FirstLanes(lanes)
}

// Load returns a new vector from memory. Lanes outside the mask are zero, and their memory is not read.
func (s Set) Load(from Mem, mask Mask) reg.VecVirtual {
	v := s.Vec()
	switch {
	case mask == nil:
		VMOVUPS(from, v)
	case s.Wide():
		VMOVUPS_Z(from, mask, v)
	default:
		VMASKMOVPS(from, mask, v)
	}
	return v
}

// Loads is Load for n vectors in a row.
func (s Set) Loads(from Mem, n int, mask Mask) []reg.VecVirtual {
	vectors := make([]reg.VecVirtual, n)
	for v := range vectors {
		vectors[v] = s.Load(from.Offset(v*s.Bytes()), mask)
	}
	return vectors
}

// AddScaled adds to sum the vector v times the float32 in memory.
func (s Set) AddScaled(sum reg.VecVirtual, scale Mem, v reg.VecVirtual) {
	if s.Wide() {
		VFMADD231PS_BCST(scale, v, sum)
	} else {
		VFMADD231PS(s.Broadcast(scale), v, sum)
	}
}

// Operand is Load for a value used once: without a mask, the instruction reads the memory itself.
func (s Set) Operand(from Mem, mask Mask) Op {
	if mask == nil {
		return from
	}
	return s.Load(from, mask)
}

// Store writes the lanes of v that the mask selects.
func (s Set) Store(v reg.VecVirtual, to Mem, mask Mask) {
	switch {
	case mask == nil:
		VMOVUPS(v, to)
	case s.Wide():
		VMOVUPS(v, mask, to)
	default:
		VMASKMOVPS(v, mask, to)
	}
}

// Sums returns a new XMM register with the sum of each vector's lanes, and destroys the vectors. Every
// sum is added in the same order, and one vector may stand in several places.
func (s Set) Sums(vectors [4]reg.VecVirtual) reg.VecVirtual {
	for i, v := range vectors {
		if s.Wide() && (i == 0 || v != vectors[i-1]) {
			high := YMM()
			VEXTRACTF64X4(U8(1), v, high)
			VADDPS(high, v.AsY(), v.AsY())
		}
	}
	left, right, sums := YMM(), YMM(), XMM()
	VHADDPS(vectors[1].AsY(), vectors[0].AsY(), left)
	VHADDPS(vectors[3].AsY(), vectors[2].AsY(), right)
	VHADDPS(right, left, left)
	VEXTRACTF128(U8(1), left, sums)
	VADDPS(left.AsX(), sums, sums)
	return sums
}

// Sum is Sums for one vector.
func (s Set) Sum(v reg.VecVirtual) reg.VecVirtual { return s.Sums([4]reg.VecVirtual{v, v, v, v}) }

// Steps runs body and adds step to index, for as long as index+step does not pass end.
func Steps(name string, index, end reg.Register, step int, body func()) {
	last := GP64()
	LEAQ(Mem{Base: end, Disp: -step}, last)
	CMPQ(index, last)
	JG(LabelRef(name + "_done"))
	Label(name)
	body()
	ADDQ(U32(step), index)
	CMPQ(index, last)
	JLE(LabelRef(name))
	Label(name + "_done")
}

// Each runs body on each vector from index up to end: whole ones with a nil mask, and then what is left.
func (s Set) Each(name string, index, end reg.Register, body func(mask Mask)) {
	Steps(name, index, end, s.Lanes, func() { body(nil) })
	left := Copy(end)
	SUBQ(index, left)
	JLE(LabelRef(name + "_end"))
	body(s.FirstLanes(left))
	Label(name + "_end")
}

// Index returns a new register that holds zero.
func Index() reg.GPVirtual {
	r := GP64()
	XORQ(r, r)
	return r
}

// Leave returns from the kernel.
func Leave() {
	VZEROUPPER()
	RET()
}
