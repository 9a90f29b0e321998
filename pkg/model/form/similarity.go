package form

import (
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// Similarity scores item j as Σ grade(i)·Neighbours[i][j] over the history's items i. It has no
// opinion of an item that is a neighbour of none of them.
type Similarity struct {
	Grades     Grades
	Neighbours *dataset.Matrix // items × items, all above 0
}

// For implements model.Model.
func (m *Similarity) For(q model.Query, scratch *model.Scratch) model.Scorer {
	return &similarityScorer{m.Neighbours, m.Grades.History(q, scratch)}
}

type similarityScorer struct {
	neighbours *dataset.Matrix
	history    dataset.Row
}

func (s *similarityScorer) addTo(weight float32, sums []float32) {
	for j, item := range s.history.Index {
		Scatter(weight*s.history.Value[j], s.neighbours.Row(int(item)), sums)
	}
}

func (s *similarityScorer) Score(items []int32, out []float32) {
	clear(out)
	if items == nil {
		s.addTo(1, out)
	} else {
		s.lookUp(items, out)
	}
	for j, score := range out {
		if score == 0 {
			out[j] = float32(math.NaN())
		}
	}
}

// Narrow implements model.Narrower.
func (s *similarityScorer) Narrow() (items []int32, few bool) {
	const lookUpCost = 16 // in steps of a scan
	for _, source := range s.history.Index {
		items = append(items, s.neighbours.Row(int(source)).Index...)
		if len(items)*s.history.Len()*lookUpCost > s.neighbours.Rows() {
			return nil, false
		}
	}
	slices.Sort(items)
	return slices.Compact(items), true
}

// lookUp adds the same terms in the same order as addTo, in time that does not grow with the catalogue.
func (s *similarityScorer) lookUp(items []int32, out []float32) {
	for h, source := range s.history.Index {
		row := s.neighbours.Row(int(source))
		for j, item := range items {
			if at, found := row.Find(item); found {
				out[j] += s.history.Value[h] * row.Value[at]
			}
		}
	}
}

// Encode implements model.Model.
func (m *Similarity) Encode() (string, model.Arrays) {
	arrays := model.Arrays{}
	m.Grades.encode(arrays)
	arrays.PutMatrix("neighbours", m.Neighbours)
	return similarityForm, arrays
}

func decodeSimilarity(s *Stored) model.Model {
	items := s.Data.FittedItems()
	return &Similarity{Grades: decodeGrades(s), Neighbours: s.Matrix("neighbours", items, items)}
}
