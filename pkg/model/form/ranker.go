package form

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/model"
)

// Ranker scores an item as appeal × liking. Its appeal, how likely the user is to pick it, is a
// weighted sum of the pickers' scores times the item's scale. Its liking is from 0 to 1, by the
// predicted rating, and applies to a positive appeal only. So the appeal bounds the score, and few
// items need a predicted rating.
type Ranker struct {
	Pickers   []Picker // in order of name
	Lengths   Lengths
	ItemScale []float32 // by item; not negative
	Liking    *Liking   // nil without a rating model
	// Short, if set, scores a stranger whose history is below Lengths.Shortest.
	Short *Ranker
}

// Picker is a model of what users pick. Its weight is exp(Level + Trend·length), where length is that
// of the history by Lengths. Where it has no opinion it adds nothing.
type Picker struct {
	Name         string
	Model        model.Model
	Level, Trend float32
}

// Liking is the logistic function of Offset + Slope·(predicted rating − Centre).
type Liking struct {
	Name                  string
	Model                 model.Model
	Centre, Slope, Offset float32
}

// adder is a scorer that can add weight times every item's score to sums, skipping items that it has
// no opinion of. A picker's scorer that is not one has an opinion of every item.
type adder interface {
	addTo(weight float32, sums []float32)
}

type rankerScorer struct {
	*Ranker
	scratch *model.Scratch
	sums    []float32        // of the pickers that are adders
	others  []weightedScorer // the rest, which score on demand
	rater   model.Scorer
	spare   []float32
}

type weightedScorer struct {
	model.Scorer
	weight float32
}

// For implements model.Model.
func (r *Ranker) For(q model.Query, scratch *model.Scratch) model.Scorer {
	if r.Short != nil && q.User < 0 && float32(q.Len()) < r.Lengths.Shortest {
		return r.Short.For(q, scratch)
	}
	s := &rankerScorer{
		Ranker: r, scratch: scratch, sums: scratch.Floats(len(r.ItemScale)), others: make([]weightedScorer, 0, len(r.Pickers)),
	}
	length := r.Lengths.Of(q)
	for _, p := range r.Pickers {
		weight, scorer := float32(math.Exp(float64(p.Level)+float64(p.Trend)*length)), p.Model.For(q, scratch)
		if a, ok := scorer.(adder); ok {
			a.addTo(weight, s.sums)
		} else {
			s.others = append(s.others, weightedScorer{scorer, weight})
		}
	}
	if r.Liking != nil {
		s.rater = r.Liking.Model.For(q, scratch)
	}
	return s
}

// room returns space for n scores, which the next call takes back.
func (s *rankerScorer) room(n int) []float32 {
	if len(s.spare) < n {
		s.spare = s.scratch.DirtyFloats(n)
	}
	return s.spare[:n]
}

func (s *rankerScorer) Score(items []int32, out []float32) {
	scores := s.room(len(out))
	for j := range out {
		out[j] = s.sums[itemAt(items, j)]
	}
	for _, other := range s.others {
		other.Score(items, scores)
		kernel.Axpy(other.weight, scores, out)
	}
	for j := range out {
		out[j] *= s.ItemScale[itemAt(items, j)]
	}
	if s.rater == nil {
		return
	}
	s.rater.Score(items, scores)
	for j, rating := range scores {
		if out[j] > 0 {
			out[j] /= 1 + float32(math.Exp(-float64(s.Liking.Offset+s.Liking.Slope*(rating-s.Liking.Centre))))
		}
	}
}

// Bound implements model.Bounder. It takes the steps of Score in the same order, so rounding cannot
// carry a score above its bound.
func (s *rankerScorer) Bound(out []float32) {
	bounds := s.room(len(out))
	copy(out, s.sums)
	for _, other := range s.others {
		if bounder, ok := other.Scorer.(model.Bounder); ok {
			bounder.Bound(bounds)
		} else {
			other.Score(nil, bounds)
		}
		kernel.Axpy(other.weight, bounds, out)
	}
	kernel.Multiply(s.ItemScale, out)
}

// A member's numbers are stored under its name, after one of these.
const pickerPrefix, likingPrefix = "picker.", "liking."

// ShortPrefix starts the names of all that belongs to Ranker.Short.
const ShortPrefix = "short."

// Encode implements model.Model.
func (r *Ranker) Encode() (string, model.Arrays) {
	arrays := model.Arrays{}
	r.encode(arrays, "")
	if r.Short != nil {
		r.Short.encode(arrays, ShortPrefix)
	}
	return rankerForm, arrays
}

func (r *Ranker) encode(arrays model.Arrays, prefix string) {
	put := func(name string, values ...float32) { arrays[prefix+name] = model.Array{Floats: values} }
	put("item_scale", r.ItemScale...)
	put("lengths", r.Lengths.Shortest, r.Lengths.Typical, r.Lengths.Longest)
	for _, p := range r.Pickers {
		put(pickerPrefix+p.Name, p.Level, p.Trend)
	}
	if l := r.Liking; l != nil {
		put(likingPrefix+l.Name, l.Centre, l.Slope, l.Offset)
	}
}

func decodeRanker(s *Stored) model.Model {
	r := decodeRankerAt(s, "")
	if s.Has(ShortPrefix + "lengths") {
		r.Short = decodeRankerAt(s, ShortPrefix)
	}
	return r
}

func decodeRankerAt(s *Stored, prefix string) *Ranker {
	r := &Ranker{ItemScale: s.Floats(prefix+"item_scale", s.Data.FittedItems())}
	s.Require(!slices.ContainsFunc(r.ItemScale, negative), prefix+"item_scale", "a scale is negative")
	if v := s.Floats(prefix+"lengths", 3); s.Err == nil {
		r.Lengths = Lengths{v[0], v[1], v[2]}
		s.Require(v[0] > 0 && slices.IsSorted(v), prefix+"lengths", "they are out of order")
	}
	for _, array := range slices.Sorted(maps.Keys(s.Arrays)) {
		if name, ok := strings.CutPrefix(array, prefix+pickerPrefix); ok {
			if v := s.Floats(array, 2); s.Err == nil {
				r.Pickers = append(r.Pickers, Picker{name, s.member(name), v[0], v[1]})
			}
		} else if name, ok := strings.CutPrefix(array, prefix+likingPrefix); ok {
			if v := s.Floats(array, 3); s.Err == nil {
				r.Liking = &Liking{name, s.member(name), v[0], v[1], v[2]}
			}
		}
	}
	return r
}
