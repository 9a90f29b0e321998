package cooccur

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model/form"
)

// Search describes a search for neighbours. Column j's likeness to column i is their dot product over
// √support(i) · support(j)^Discount, where a column's support is its sum of squares plus Shrink.
type Search struct {
	Keep             int // neighbours for each column
	Sample           int // entries that stand for a longer row
	Shrink, Discount float64
	Seed             uint64
}

// Nearest returns, for each column of a users × items matrix, the others with the highest likeness above
// 0. It uses up the matrix. If ctx ends, rows are left empty.
func Nearest(ctx context.Context, byUser *dataset.Matrix, s Search) *dataset.Matrix {
	byItem, items := byUser.Transpose(), byUser.Cols
	sample(byUser, s.Sample, s.Seed)
	asSource, asTarget := make([]float32, items), make([]float32, items)
	for item := range items {
		support := s.Shrink
		for _, value := range byItem.Row(item).Value {
			support += float64(value) * float64(value)
		}
		if support > 0 {
			asSource[item], asTarget[item] = float32(1/math.Sqrt(support)), float32(math.Pow(support, -s.Discount))
		}
	}
	for at, item := range byUser.Index {
		byUser.Value[at] *= asTarget[item]
	}

	rows := make([]dataset.Row, items)
	newFinder := func() *finder { return &finder{byUser, make([]float32, items), NewStrongest(s.Keep)} }
	parallel.ForWith(items, 32, newFinder, func(f *finder, lo, hi int) {
		for item := lo; item < hi && ctx.Err() == nil; item++ {
			rows[item] = f.neighbours(item, byItem.Row(item), asSource[item])
		}
	})
	return Square(rows)
}

// sample cuts each row of byUser, in place, to size entries drawn at random and scaled up to stand for
// the rest. The work is then linear in the data, however long one history is.
func sample(byUser *dataset.Matrix, size int, seed uint64) {
	random, from, to := rand.New(rand.NewPCG(seed, 0)), int64(0), int64(0)
	for user := range byUser.Rows() {
		end := byUser.Starts[user+1]
		wanted, scale := int64(size), max(float32(end-from)/float32(size), 1)
		for ; from < end; from++ {
			if left := end - from; left <= wanted || random.Int64N(left) < wanted {
				byUser.Index[to], byUser.Value[to] = byUser.Index[from], byUser.Value[from]*scale
				to, wanted = to+1, wanted-1
			}
		}
		byUser.Starts[user+1] = to
	}
	byUser.Index, byUser.Value = byUser.Index[:to], byUser.Value[:to]
}

// finder is one worker's state.
type finder struct {
	byUser    *dataset.Matrix
	likeness  []float32 // all zero between items
	strongest *Strongest
}

func (f *finder) neighbours(item int, users dataset.Row, scale float32) dataset.Row {
	pairs := 0
	for j, user := range users.Index {
		row := f.byUser.Row(int(user))
		form.Scatter(scale*users.Value[j], row, f.likeness)
		pairs += row.Len()
	}
	f.likeness[item] = 0
	// Collect by whichever is quicker: a scan of the catalogue, or the pairs again.
	const scanSpeedup = 16
	if pairs*scanSpeedup > len(f.likeness) {
		f.strongest.OfferPositive(f.likeness)
		clear(f.likeness)
		return f.strongest.Take()
	}
	for _, user := range users.Index {
		for _, other := range f.byUser.Row(int(user)).Index {
			f.strongest.Offer(other, max(f.likeness[other], 0))
			f.likeness[other] = 0
		}
	}
	return f.strongest.Take()
}
