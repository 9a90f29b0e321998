package linalg

import (
	"slices"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/parallel"
)

const (
	productRows  = 240 // rows of a product in one task
	productDepth = 128 // terms summed in one call, so that the strip of B stays in the first cache
)

func requireShape(ok bool) {
	if !ok {
		panic("linalg: the shapes do not match")
	}
}

func ceilDiv(n, by int) int { return (n + by - 1) / by }

// Mul returns a·b.
func Mul(a, b Dense) Dense {
	requireShape(a.Cols == b.Rows)
	c := NewDense(a.Rows, b.Cols)
	parallel.For(a.Rows, productRows, func(lo, hi int) {
		for p := 0; p < a.Cols; p += productDepth {
			kernel.Gemm(kernel.Add, hi-lo, b.Cols, min(productDepth, a.Cols-p),
				a.Data[lo*a.Cols+p:], a.Cols, 1, b.Data[p*b.Cols:], b.Cols, c.Data[lo*c.Cols:], c.Cols)
		}
	})
	return c
}

// TransposeMul returns aᵀ·b. Tall matrices are cut into parts, whose products are added in order.
func TransposeMul(a, b Dense) Dense {
	requireShape(a.Rows == b.Rows)
	const leastPart, mostParts, partsMemory = 1024, 256, 1 << 22
	size := a.Cols * b.Cols
	count := max(1, min(a.Rows/leastPart, mostParts, partsMemory/max(size, 1)))
	parts, height, bands := NewDense(count, size), ceilDiv(a.Rows, count), ceilDiv(a.Cols, productRows)
	parallel.For(count*bands, 1, func(task, _ int) {
		part, lo := task/bands, task%bands*productRows
		end := min(a.Rows, (part+1)*height)
		for p := part * height; p < end; p += productDepth {
			kernel.Gemm(kernel.Add, min(productRows, a.Cols-lo), b.Cols, min(productDepth, end-p),
				a.Data[p*a.Cols+lo:], 1, a.Cols, b.Data[p*b.Cols:], b.Cols, parts.Row(part)[lo*b.Cols:], b.Cols)
		}
	})
	sum := parts.Row(0)
	if count > 1 {
		sum = slices.Clone(sum) // so that the parts can be freed
	}
	for part := 1; part < count; part++ {
		kernel.Axpy(1, parts.Row(part), sum)
	}
	return Dense{Rows: a.Cols, Cols: b.Cols, Data: sum}
}

// Gram returns aᵀ·a.
func Gram(a Dense) Dense { return TransposeMul(a, a) }

// Sparse is a matrix in compressed rows: row r is entries Starts[r] up to Starts[r+1].
type Sparse struct {
	Starts []int64
	Index  []int32
	Value  []float32 // nil when every entry is 1
}

// Rows is the number of rows.
func (s Sparse) Rows() int { return len(s.Starts) - 1 }

// Mul returns s·b.
func (s Sparse) Mul(b Dense) Dense {
	const rowsPerTask = 128
	c, ones := NewDense(s.Rows(), b.Cols), slices.Repeat([]float32{1}, 1024)
	parallel.For(c.Rows, rowsPerTask, func(lo, hi int) {
		for r := lo; r < hi; r++ {
			from, to := s.Starts[r], s.Starts[r+1]
			if s.Value != nil {
				kernel.AddRows(b.Data, s.Index[from:to], s.Value[from:to], c.Row(r))
				continue
			}
			for piece := range slices.Chunk(s.Index[from:to], len(ones)) {
				kernel.AddRows(b.Data, piece, ones, c.Row(r))
			}
		}
	})
	return c
}
