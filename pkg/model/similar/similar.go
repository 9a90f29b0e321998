// Package similar finds each item's nearest neighbours by who picked them: a cosine (Deshpande and
// Karypis, 2004), shrunk by support, that leans toward the better-known of two neighbours.
package similar

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/cooccur"
	"github.com/usher-rec/usher/pkg/model/form"
)

// Spec describes the model to the catalog.
func Spec() model.Spec {
	return model.Spec{
		Name: model.Similar, Summary: "each item's nearest neighbours, by who picked them",
		Kind: model.Similarity, FoldsIn: true,
		New: func() model.Trainer { return &Options{Shrink: 5, Discount: 0.35, Damping: 0.5, Grading: 0.4} },
	}
}

// Options are the model's settings.
type Options struct {
	Neighbours int     `json:"neighbours" help:"Neighbours kept for each item; 0 sizes them by the number of items."`
	Sample     int     `json:"sample" help:"A longer history stands for its items through a sample of about this many; 0 sizes it by the data."`
	Shrink     float64 `json:"shrink" help:"Imagined users of each item who picked nothing else."`
	Discount   float64 `json:"discount" help:"Power of a neighbour's popularity that divides its score: 0.5 is the cosine, 0 ignores it."`
	Damping    float64 `json:"damping" help:"A user with n rows counts in proportion to n to the minus this power."`
	Grading    float64 `json:"grading" help:"Rise in a row's weight for each standard deviation of its rating or log count."`
}

// Plan implements model.Trainer.
func (o *Options) Plan(budget model.Budget) error {
	if o.Neighbours < 0 || o.Sample < 0 || !(o.Shrink >= 0 && o.Grading >= 0) {
		return errors.New("neighbours, sample, shrink and grading cannot be negative")
	}
	if !(o.Discount >= 0 && o.Discount <= 1 && o.Damping >= 0 && o.Damping <= 1) {
		return errors.New("discount and damping must be from 0 to 1")
	}
	if o.Neighbours == 0 {
		const storedEntries = 8 << 20
		o.Neighbours = min(max(storedEntries/max(budget.Data.FittedItems(), 1), 12), 100)
	}
	if o.Sample == 0 {
		o.Sample = 256
		if budget.Fast {
			o.Sample = 64
		}
	}
	return nil
}

// Fit implements model.Trainer.
func (o *Options) Fit(ctx context.Context, job model.Job) (model.Model, model.Choices, error) {
	grades := form.NewGrades(job.Data, o.Grading)
	byUser := grades.Matrix(job.Data)
	cooccur.Damp(byUser, o.Damping)
	byItem := byUser.Transpose()
	sample(byUser, o.Sample, job.Seed)

	items := byItem.Rows()
	asSource, asTarget := make([]float32, items), make([]float32, items)
	for item := range items {
		support := o.Shrink
		for _, value := range byItem.Row(item).Value {
			support += float64(value) * float64(value)
		}
		asSource[item], asTarget[item] = float32(1/math.Sqrt(support)), float32(math.Pow(support, -o.Discount))
	}

	rows := make([]dataset.Row, items)
	newFinder := func() *finder {
		return &finder{byUser, asTarget, make([]float32, items), cooccur.NewStrongest(o.Neighbours)}
	}
	parallel.ForWith(items, 32, newFinder, func(f *finder, lo, hi int) {
		for item := lo; item < hi && ctx.Err() == nil; item++ {
			rows[item] = f.neighbours(item, byItem.Row(item), asSource[item])
		}
	})
	job.Progress(1, 1)
	return &form.Similarity{Grades: grades, Neighbours: cooccur.Square(rows)}, nil, ctx.Err()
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
	asTarget  []float32
	together  []float32 // all zero between items
	strongest *cooccur.Strongest
}

func (f *finder) neighbours(item int, users dataset.Row, scale float32) dataset.Row {
	pairs := 0
	for j, user := range users.Index {
		row := f.byUser.Row(int(user))
		form.Scatter(scale*users.Value[j], row, f.together)
		pairs += row.Len()
	}
	f.together[item] = 0
	// Collect by whichever is shorter: the catalogue, or the pairs again.
	if pairs > len(f.together) {
		for other, sum := range f.together {
			f.strongest.Offer(int32(other), sum*f.asTarget[other])
		}
		clear(f.together)
		return f.strongest.Take()
	}
	for _, user := range users.Index {
		for _, other := range f.byUser.Row(int(user)).Index {
			f.strongest.Offer(other, f.together[other]*f.asTarget[other])
			f.together[other] = 0
		}
	}
	return f.strongest.Take()
}
