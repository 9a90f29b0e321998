package linalg

import (
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/parallel"
)

// Sketch is a copy of a table at one byte a value. It bounds the products of a query with all the
// rows, while reading a quarter of the memory.
//
// With the columns standardised, a row is s·(c + e) and the query is x = t·q + f, where c and q are
// small integers. By Cauchy-Schwarz their product is at most s·(t·q·c + |f|·|c| + |x|·|e|).
type Sketch struct {
	table        *kernel.ByteTable
	mean, spread []float64 // of each column
	sketchLimits
}

// sketchLimits are the largest |c|, |e| and s of any row.
type sketchLimits struct{ code, miss, scale float64 }

func (l *sketchLimits) raise(to sketchLimits) {
	*l = sketchLimits{max(l.code, to.code), max(l.miss, to.miss), max(l.scale, to.scale)}
}

const (
	// Between these sizes, float32 neither underflows nor overflows in the product of two.
	sketchTiny, sketchHuge = 1e-15, 1e15
	sketchRows             = 128 * kernel.ByteBlock // in one task
	sketchLeastCols        = 8
)

// NewSketch returns nil where a sketch would be no faster than the table.
func NewSketch(d Dense) *Sketch {
	if d.Cols < sketchLeastCols || d.Rows == 0 || !kernel.BytesPay() {
		return nil
	}
	s := &Sketch{table: kernel.NewByteTable(d.Rows, d.Cols)}
	s.mean, s.spread = columnMoments(d)
	for _, limits := range parallel.Map(d.Rows, sketchRows, func(lo, hi int) sketchLimits { return s.encode(d, lo, hi) }) {
		s.raise(limits)
	}
	return s
}

// columnMoments returns each column's mean and standard deviation, which is zero only if it is constant.
func columnMoments(d Dense) (mean, spread []float64) {
	mean, spread = make([]float64, d.Cols), make([]float64, d.Cols)
	first, n := d.Row(0), float64(d.Rows)
	for r := range d.Rows {
		for c, v := range d.Row(r) {
			offset := float64(v) - float64(first[c])
			mean[c] += offset
			spread[c] += offset * offset
		}
	}
	for c, sum := range mean {
		mean[c], spread[c] = float64(first[c])+sum/n, math.Sqrt((spread[c]-sum*sum/n)/n)
	}
	return mean, spread
}

func (s *Sketch) encode(d Dense, lo, hi int) (limits sketchLimits) {
	standard, codes, reciprocal := make([]float64, d.Cols), make([]int8, d.Cols), slices.Clone(s.spread)
	for c, spread := range reciprocal {
		if spread != 0 {
			reciprocal[c] = 1 / spread
		}
	}
	for r := lo; r < hi; r++ {
		for c, v := range d.Row(r) {
			standard[c] = (float64(v) - s.mean[c]) * reciprocal[c]
		}
		scale, code, miss := quantise(standard, kernel.MaxByteValue, codes)
		s.table.SetRow(r, scale, codes)
		limits.raise(sketchLimits{code, miss, float64(scale)})
	}
	return limits
}

// quantise writes values as scale·(codes + e), and returns the lengths of codes and e.
func quantise(values []float64, most float64, codes []int8) (scale float32, code, miss float64) {
	largest := sketchTiny * most
	for _, v := range values {
		if v = math.Abs(v); v > largest {
			largest = v
		}
	}
	scale = float32(largest / most)
	reciprocal := 1 / float64(scale)
	for i, v := range values {
		v *= reciprocal
		rounded := math.RoundToEven(v)
		codes[i] = int8(rounded)
		code += rounded * rounded
		miss += (v - rounded) * (v - rounded)
	}
	return scale, math.Sqrt(code), math.Sqrt(miss)
}

// Bound sets out[r] to a number that kernel.Scan's product for row r, plus bias[r], does not exceed.
// It reports false, leaving out alone, if values are too large or not finite.
func (s *Sketch) Bound(query, bias, out []float32) bool {
	const usual = 128 // columns for which nothing is allocated
	x, codes := make([]float64, 0, usual), make([]int8, 0, usual)
	codes = append(codes, make([]int8, s.table.Width())...)
	var offset, offsetSize float64
	for c, mean := range s.mean {
		v := float64(query[c])
		x = append(x, v*s.spread[c])
		offset += v * mean
		offsetSize += math.Abs(v * mean)
	}
	gain, code, miss := quantise(x, kernel.MaxByteQuery, codes)
	length := float64(gain) * (code + miss) // at least |x|
	size := length * (s.code + s.miss)
	if !(size < sketchHuge && s.scale < sketchHuge && offsetSize < sketchHuge) {
		return false
	}
	// Rounding, in the exact scan and in this one, is at most this share of the sum of the terms' sizes.
	rounding := float64(len(x)+8) * 0x1p-23
	slack := float64(gain)*miss*s.code + length*s.miss + rounding*size
	offset += rounding*offsetSize + sketchTiny*sketchTiny
	s.table.Scan(codes, gain, float32(slack), float32(offset), bias, out)
	return true
}
