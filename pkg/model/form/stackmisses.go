package form

import (
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// misses finds how far a user's ratings are above a model's. For a few items it searches the history
// for their neighbours, and for many it tabulates the history first. Both give the same bits.
type misses struct {
	scorer  model.Scorer
	history dataset.Row
	scratch *model.Scratch

	// places holds each item's place in the history plus 1, or 0, and fits the model's rating at each
	// place. Both are nil when searching.
	places []int32
	fits   []float32

	// One item's rated neighbours.
	found, items       []int32
	likeness, someFits []float32
}

func newMisses(scorer model.Scorer, history dataset.Row, scored, items int, scratch *model.Scratch) misses {
	m := misses{scorer: scorer, history: history, scratch: scratch}
	// Both sides are rough costs in nanoseconds.
	if history.Len() > 0 && 300*scored > 10*history.Len()+items/8 {
		m.places, m.fits = scratch.Ints(items), scratch.DirtyFloats(history.Len())
		scorer.Score(history.Index, m.fits)
		for place, item := range history.Index {
			m.places[item] = int32(place + 1)
		}
	}
	return m
}

// among returns Σ s·miss / (Σ s + doubt) over the neighbours that the user rated, of likeness s.
func (m *misses) among(neighbours dataset.Row, doubt float32) float32 {
	n := neighbours.Len()
	if n == 0 || m.history.Len() == 0 {
		return 0
	}
	if n > len(m.found) {
		m.found, m.items = m.scratch.Ints(2*n), m.scratch.Ints(2*n)
		m.likeness, m.someFits = m.scratch.DirtyFloats(2*n), m.scratch.DirtyFloats(2*n)
	}
	found, likeness := m.found[:n], m.likeness[:n]
	if m.places != nil {
		for j, item := range neighbours.Index {
			found[j] = m.places[item]
		}
	} else {
		locate(m.history.Index, neighbours.Index, found)
	}
	rated := 0
	for j, place := range found {
		found[rated], likeness[rated] = place-1, neighbours.Value[j]
		rated += above(place, 0)
	}
	sum, total := float32(0), doubt
	for j, fit := range m.fitsAt(found[:rated]) {
		sum += likeness[j] * (m.history.Value[found[j]] - fit)
		total += likeness[j]
	}
	return sum / total
}

// fitsAt returns the model's ratings at some places in the history.
func (m *misses) fitsAt(places []int32) []float32 {
	fits := m.someFits[:len(places)]
	if m.fits != nil {
		for j, place := range places {
			fits[j] = m.fits[place]
		}
		return fits
	}
	for j, place := range places {
		m.items[j] = m.history.Index[place]
	}
	m.scorer.Score(m.items[:len(places)], fits)
	return fits
}

// locate sets places[j] to 1 plus the place of wanted[j] in sorted, which is not empty, or to 0. The
// binary searches run side by side and without branches, so their loads overlap.
func locate(sorted, wanted, places []int32) {
	clear(places)
	for span := int32(len(sorted)); span > 1; span -= span / 2 {
		half := span / 2
		for j, item := range wanted {
			places[j] += half &^ ((item - sorted[places[j]+half]) >> 31)
		}
	}
	for j, item := range wanted {
		place := places[j] + 1
		if sorted[place-1] != item {
			place = 0
		}
		places[j] = place
	}
}
