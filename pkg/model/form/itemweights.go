package form

import (
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// ItemWeights scores item j as Σ grade(i)·W[i][j] over the history's items i, where the matrix W is
// Strong + Sources·Targets: its large entries, and a low-rank summary of the many small ones. It has
// no opinion of an item outside Items, nor of a user whose history is all outside.
type ItemWeights struct {
	Grades Grades
	// Items rise. The matrices are indexed by position in it.
	Items            []int32
	Strong           *dataset.Matrix
	Sources, Targets linalg.Dense

	positions []int32 // by fitted item; -1 outside Items
}

// Positions returns the position in items of each of n indices, or -1 for those not in it.
func Positions(items []int32, n int) []int32 {
	positions := slices.Repeat([]int32{-1}, n)
	for position, item := range items {
		positions[item] = int32(position)
	}
	return positions
}

// NewItemWeights readies w for data with the given number of fitted items.
func NewItemWeights(w ItemWeights, fittedItems int) *ItemWeights {
	w.positions = Positions(w.Items, fittedItems)
	return &w
}

// Scatter adds weight times a sparse row to a dense one.
func Scatter(weight float32, row dataset.Row, sums []float32) {
	values := row.Value[:len(row.Index)]
	for j, col := range row.Index {
		sums[col] += weight * values[j]
	}
}

// scores returns the scores by position, or nil if there is no opinion.
func (w *ItemWeights) scores(q model.Query, scratch *model.Scratch) []float32 {
	history, known := w.Grades.History(q, scratch), 0
	for j, item := range history.Index {
		if position := w.positions[item]; position >= 0 {
			history.Index[known], history.Value[known] = position, history.Value[j]
			known++
		}
	}
	if known == 0 {
		return nil
	}
	taste, sums := scratch.Floats(w.Sources.Cols), scratch.DirtyFloats(len(w.Items))
	kernel.AddRows(w.Sources.Data, history.Index[:known], history.Value[:known], taste)
	kernel.Gemm(kernel.Assign, 1, len(sums), len(taste), taste, len(taste), 1, w.Targets.Data, len(sums), sums, len(sums))
	for j, position := range history.Index[:known] {
		Scatter(history.Value[j], w.Strong.Row(int(position)), sums)
	}
	return sums
}

// For implements model.Model.
func (w *ItemWeights) For(q model.Query, scratch *model.Scratch) model.Scorer {
	return &itemWeightsScorer{w, w.scores(q, scratch)}
}

type itemWeightsScorer struct {
	*ItemWeights
	sums []float32
}

func (s *itemWeightsScorer) addTo(weight float32, sums []float32) {
	if len(s.sums) == len(sums) { // it covers every item
		kernel.Axpy(weight, s.sums, sums)
	} else if s.sums != nil {
		Scatter(weight, dataset.Row{Index: s.Items, Value: s.sums}, sums)
	}
}

func (s *itemWeightsScorer) Score(items []int32, out []float32) {
	for j := range out {
		if position := s.positions[itemAt(items, j)]; position >= 0 && s.sums != nil {
			out[j] = s.sums[position]
		} else {
			out[j] = float32(math.NaN())
		}
	}
}

// itemAt returns the item whose score goes in out[j].
func itemAt(items []int32, j int) int32 {
	if items == nil {
		return int32(j)
	}
	return items[j]
}

// Encode implements model.Model.
func (w *ItemWeights) Encode() (string, model.Arrays) {
	arrays := model.Arrays{"items": {Ints: w.Items}, "targets": {Floats: w.Targets.Data}}
	w.Grades.encode(arrays)
	arrays.PutMatrix("strong", w.Strong)
	arrays.PutDense("sources", w.Sources)
	return itemWeightsForm, arrays
}

func decodeItemWeights(s *Stored) model.Model {
	items := s.Ints("items", model.AnyLength, 0, int32(s.Data.FittedItems()-1))
	n := len(items)
	w := ItemWeights{Grades: decodeGrades(s), Items: items, Strong: s.Matrix("strong", n, n), Sources: s.Dense("sources", n)}
	w.Targets = linalg.Dense{Rows: w.Sources.Cols, Cols: n, Data: s.Floats("targets", w.Sources.Cols*n)}
	return NewItemWeights(w, s.Data.FittedItems())
}
