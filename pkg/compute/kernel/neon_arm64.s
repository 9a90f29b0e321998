// Written by hand, since avo generates only x86. Go's assembler has VFMLA but no vector add or
// multiply, so signs are flipped with VEOR and lanes are summed as scalars.

#include "textflag.h"

#define FLIP(v0, v1, v2, v3) \
	VEOR V31.B16, v0.B16, v0.B16; \
	VEOR V31.B16, v1.B16, v1.B16; \
	VEOR V31.B16, v2.B16, v2.B16; \
	VEOR V31.B16, v3.B16, v3.B16

#define LOAD_ROW(v0, v1, v2, v3) \
	VLD1 (R8), [v0.S4, v1.S4, v2.S4, v3.S4]; \
	ADD  R7, R8; \
	FLIP(v0, v1, v2, v3)

#define STORE_ROW(v0, v1, v2, v3) \
	FLIP(v0, v1, v2, v3); \
	VST1 [v0.S4, v1.S4, v2.S4, v3.S4], (R6); \
	ADD  R7, R6

#define ADD_TERM(v0, v1, v2, v3) \
	VLD1R (R8), [V20.S4]; \
	ADD   R2, R8; \
	VFMLA V16.S4, V20.S4, v0.S4; \
	VFMLA V17.S4, V20.S4, v1.S4; \
	VFMLA V18.S4, V20.S4, v2.S4; \
	VFMLA V19.S4, V20.S4, v3.S4

// func tileNEON(k int, a *float32, aRow, aCol int, b *float32, bRow int, c *float32, cRow int, flip uint32)
TEXT ·tileNEON(SB), NOSPLIT, $0-68
	MOVD  k+0(FP), R0
	MOVD  a+8(FP), R1
	MOVD  aRow+16(FP), R2
	MOVD  aCol+24(FP), R3
	MOVD  b+32(FP), R4
	MOVD  bRow+40(FP), R5
	MOVD  c+48(FP), R6
	MOVD  cRow+56(FP), R7
	MOVWU flip+64(FP), R8
	VDUP  R8, V31.S4
	LSL   $2, R2
	LSL   $2, R7
	MOVD  R6, R8
	LOAD_ROW(V0, V1, V2, V3)
	LOAD_ROW(V4, V5, V6, V7)
	LOAD_ROW(V8, V9, V10, V11)
	LOAD_ROW(V12, V13, V14, V15)

term:
	VLD1 (R4), [V16.S4, V17.S4, V18.S4, V19.S4]
	MOVD R1, R8
	ADD_TERM(V0, V1, V2, V3)
	ADD_TERM(V4, V5, V6, V7)
	ADD_TERM(V8, V9, V10, V11)
	ADD_TERM(V12, V13, V14, V15)
	ADD  R3<<2, R1
	ADD  R5<<2, R4
	SUBS $1, R0
	BNE  term

	STORE_ROW(V0, V1, V2, V3)
	STORE_ROW(V4, V5, V6, V7)
	STORE_ROW(V8, V9, V10, V11)
	STORE_ROW(V12, V13, V14, V15)
	RET

// func scanNEON(query, table, out []float32)
TEXT ·scanNEON(SB), NOSPLIT, $0-72
	MOVD  table_base+24(FP), R2
	MOVD  out_base+48(FP), R3
	MOVD  out_len+56(FP), R4
	FMOVS $1.0, F31
	VDUP  V31.S[0], V31.S4
	CBZ   R4, done

row:
	MOVD query_base+0(FP), R0
	MOVD query_len+8(FP), R1
	VEOR V0.B16, V0.B16, V0.B16
	VEOR V1.B16, V1.B16, V1.B16

eights:
	CMP    $8, R1
	BLT    lanes
	VLD1.P 32(R0), [V2.S4, V3.S4]
	VLD1.P 32(R2), [V4.S4, V5.S4]
	VFMLA  V2.S4, V4.S4, V0.S4
	VFMLA  V3.S4, V5.S4, V1.S4
	SUB    $8, R1
	B      eights

lanes:
	VFMLA V31.S4, V1.S4, V0.S4
	VDUP  V0.S[1], V1.S4
	VDUP  V0.S[2], V2.S4
	VDUP  V0.S[3], V3.S4
	FADDS F1, F0
	FADDS F3, F2
	FADDS F2, F0
	CBZ   R1, store

ones:
	FMOVS.P 4(R0), F1
	FMOVS.P 4(R2), F2
	FMADDS  F1, F0, F2, F0
	SUBS    $1, R1
	BNE     ones

store:
	FMOVS.P F0, 4(R3)
	SUBS    $1, R4
	BNE     row

done:
	RET

// func axpyNEON(alpha float32, x, y []float32)
TEXT ·axpyNEON(SB), NOSPLIT, $0-56
	FMOVS alpha+0(FP), F0
	VDUP  V0.S[0], V0.S4
	MOVD  x_base+8(FP), R0
	MOVD  x_len+16(FP), R1
	MOVD  y_base+32(FP), R2

fours:
	CMP    $4, R1
	BLT    ones
	VLD1.P 16(R0), [V1.S4]
	VLD1   (R2), [V2.S4]
	VFMLA  V1.S4, V0.S4, V2.S4
	VST1.P [V2.S4], 16(R2)
	SUB    $4, R1
	B      fours

ones:
	CBZ     R1, done
	FMOVS.P 4(R0), F1
	FMOVS   (R2), F2
	FMADDS  F1, F2, F0, F2
	FMOVS.P F2, 4(R2)
	SUB     $1, R1
	B       ones

done:
	RET
