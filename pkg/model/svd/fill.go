package svd

import (
	"slices"

	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/dataset"
)

// Fill is the first guess at the unknown cells.
type Fill string

// The fills.
const (
	Baseline   Fill = "baseline" // the baseline model, which is also taken out before truncating
	Zero       Fill = "zero"
	UserMean   Fill = "user-mean"
	ItemMean   Fill = "item-mean"
	UserMedian Fill = "user-median"
	ItemMedian Fill = "item-median"
)

func fills() []Fill { return []Fill{Baseline, Zero, UserMean, ItemMean, UserMedian, ItemMedian} }

// guess returns the fill as a matrix of rank one.
func (f Fill) guess(byUser, byItem *dataset.Matrix) lowRank {
	guess := lowRank{constant(byUser.Rows(), 1), constant(byItem.Rows(), 1)}
	switch f {
	case Baseline, Zero:
		clear(guess.left.Data)
	case UserMean:
		summarise(byUser, mean, guess.left.Data)
	case UserMedian:
		summarise(byUser, dataset.Median, guess.left.Data)
	case ItemMean:
		summarise(byItem, mean, guess.right.Data)
	case ItemMedian:
		summarise(byItem, dataset.Median, guess.right.Data)
	}
	return guess
}

func constant(rows int, value float32) linalg.Dense {
	return linalg.Dense{Rows: rows, Cols: 1, Data: slices.Repeat([]float32{value}, rows)}
}

// summarise sets out to each row's summary. An empty row gets that of the whole matrix.
func summarise(m *dataset.Matrix, summary func([]float32) float32, out []float32) {
	overall := summary(m.Value)
	for r := range out {
		if out[r] = overall; m.Row(r).Len() > 0 {
			out[r] = summary(m.Row(r).Value)
		}
	}
}

func mean(values []float32) float32 {
	sum := 0.0
	for _, v := range values {
		sum += float64(v)
	}
	return float32(sum / float64(max(len(values), 1)))
}
