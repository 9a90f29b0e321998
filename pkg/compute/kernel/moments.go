package kernel

import "unsafe"

//go:generate go run -C gen ./moments ..

// Moments are the sums that Pearson's correlation of pairs (x, y) needs. They fill one vector.
type Moments struct {
	N, X, Y, XX, YY, XY float32
	_                   [2]float32
}

const momentsWidth = 8

// AsMoments views floats as Moments, eight to each.
func AsMoments(floats []float32) []Moments {
	return unsafe.Slice((*Moments)(unsafe.Pointer(unsafe.SliceData(floats))), len(floats)/momentsWidth)
}

// MomentsFloats is the number of floats that AsMoments turns into n Moments.
func MomentsFloats(n int) int { return n * momentsWidth }

// AddMoments adds the pair (x, ys[j]) to sums[rows[j]].
func AddMoments(x float32, rows []int32, ys []float32, sums []Moments) {
	require(len(ys) >= len(rows))
	if len(rows) == 0 {
		return
	}
	terms := [3 * momentsWidth]float32{
		1, x, 0, x * x, 0, 0, 0, 0, // times 1
		0, 0, 1, 0, 0, x, 0, 0, // times y
		0, 0, 0, 0, 1, 0, 0, 0, // times y²
	}
	require(addMoments(&terms, rows, ys, &sums[0].N, len(sums)))
}

func addMomentsPortable(terms *[24]float32, rows []int32, ys []float32, table *float32, tableRows int) bool {
	sums := unsafe.Slice((*Moments)(unsafe.Pointer(table)), tableRows)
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
