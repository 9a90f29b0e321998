package kernel

import "unsafe"

//go:generate go run -C gen ./moments ..

// PairSums are the sums that Pearson's correlation of pairs (x, y) needs. They fill one vector.
type PairSums struct {
	N, X, Y, XX, YY, XY float32
	_                   [2]float32
}

const pairSumsWidth = 8

// AsPairSums views floats as PairSums, eight to each.
func AsPairSums(floats []float32) []PairSums {
	return unsafe.Slice((*PairSums)(unsafe.Pointer(unsafe.SliceData(floats))), len(floats)/pairSumsWidth)
}

// PairSumsFloats is the number of floats that AsPairSums turns into n PairSums.
func PairSumsFloats(n int) int { return n * pairSumsWidth }

// AddPairs adds the pair (x, ys[j]) to sums[rows[j]].
func AddPairs(x float32, rows []int32, ys []float32, sums []PairSums) {
	require(len(ys) >= len(rows))
	if len(rows) == 0 {
		return
	}
	terms := [3 * pairSumsWidth]float32{
		1, x, 0, x * x, 0, 0, 0, 0, // times 1
		0, 0, 1, 0, 0, x, 0, 0, // times y
		0, 0, 0, 0, 1, 0, 0, 0, // times y²
	}
	require(addMoments(&terms, rows, ys, &sums[0].N, len(sums)))
}

func addMomentsPortable(terms *[24]float32, rows []int32, ys []float32, table *float32, tableRows int) bool {
	sums := unsafe.Slice((*PairSums)(unsafe.Pointer(table)), tableRows)
	x := terms[1]
	for j, row := range rows {
		if uint(row) >= uint(len(sums)) {
			return false
		}
		s, y := &sums[row], ys[j]
		s.N, s.X, s.Y, s.XX, s.YY, s.XY = s.N+1, s.X+x, s.Y+y, s.XX+x*x, s.YY+y*y, s.XY+x*y
	}
	return true
}
