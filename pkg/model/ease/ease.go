// Package ease fits the linear autoencoder of Steck (2019): each item is regressed on all the others,
// in closed form. The cost is cubic in the items, so by default it covers the most-rated ones.
package ease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/cooccur"
	"github.com/usher-rec/usher/pkg/model/form"
)

// Name is the model's name in the catalog.
const Name = "ease"

// Spec describes the model to the catalog.
func Spec() model.Spec {
	return model.Spec{
		Name: Name, Summary: "item-to-item weights, solved in closed form",
		Kind: model.Ranking, FoldsIn: true,
		New: func() model.Trainer {
			return &Options{L2: 150, ItemL2: 2, Damping: 0.4, Grading: 0.4, Weights: 32, Rank: 16}
		},
	}
}

// Options are the model's settings.
type Options struct {
	Items   int     `json:"items" help:"How many of the most-rated items to cover; 0 sizes it by the data, and -1 is all."`
	L2      float64 `json:"l2" help:"L2 penalty on the weights."`
	ItemL2  float64 `json:"item_l2" help:"Further L2 penalty on an item's weights for each of its ratings and events."`
	Damping float64 `json:"damping" help:"A user with n rows counts in proportion to n to the minus this power."`
	Grading float64 `json:"grading" help:"Rise in a row's weight for each standard deviation of its rating or log count."`
	Weights int     `json:"weights" help:"Largest weights kept exactly for each item; -1 is all."`
	Rank    int     `json:"rank" help:"Rank of the summary that stands for the other weights."`
}

// all is the value of a count that sets no limit.
const all = -1

// Plan implements model.Trainer.
func (o *Options) Plan(budget model.Budget) error {
	switch {
	case !(o.L2 > 0):
		return errors.New("l2 must be above 0")
	case !(o.ItemL2 >= 0 && o.Grading >= 0):
		return errors.New("item_l2 and grading cannot be negative")
	case !(o.Damping >= 0 && o.Damping <= 1):
		return errors.New("damping must be from 0 to 1")
	case o.Items < all:
		return errors.New("items must be a count, 0 or -1")
	case o.Weights < all || o.Weights == 0:
		return errors.New("weights must be above 0, or -1")
	case o.Rank < 0 || o.Rank > model.MaxRank:
		return fmt.Errorf("rank must be from 0 to %d", model.MaxRank)
	}
	bytesPerCell := 8.0 // the matrix, and room to invert it
	if o.Weights == all {
		bytesPerCell += 16 // the weights of both fits stay, with their indices
	}
	affordable := int(math.Sqrt(float64(budget.Memory) / bytesPerCell))
	switch o.Items {
	case 0:
		o.Items = max(min(defaultItems(budget), affordable/2), 1)
	case all:
		o.Items = budget.Data.FittedItems()
	}
	if o.Items = min(o.Items, budget.Data.FittedItems()); o.Items > max(affordable, 1) {
		return fmt.Errorf("%d items do not fit in the memory budget, which allows %d: set items lower", o.Items, affordable)
	}
	return nil
}

// defaultItems keeps the cubic cost fixed on small data, and in step with the rows on large data.
func defaultItems(budget model.Budget) int {
	items := 4096.0
	if budget.Fast {
		items = 1024
	}
	return int(items * min(max(math.Cbrt(float64(budget.Data.Len())/3e6), 1), 2))
}

// Fit implements model.Trainer.
func (o *Options) Fit(ctx context.Context, job model.Job) (model.Model, model.Choices, error) {
	const steps = 3
	grades := form.NewGrades(job.Data, o.Grading)
	byUser := grades.Matrix(job.Data)
	cooccur.Damp(byUser, o.Damping)
	items := mostPicked(byUser, o.Items)
	keepColumns(byUser, items)

	weights := lowerGram(ctx, byUser)
	support := make([]float32, len(items))
	for i := range support {
		support[i] = weights.Row(i)[i]
		weights.Row(i)[i] += float32(o.L2 + o.ItemL2*float64(support[i]))
	}
	job.Progress(1, steps)
	if err := linalg.Invert(ctx, weights); err != nil {
		return nil, nil, cmp.Or(ctx.Err(), fmt.Errorf("%w: set l2 higher", err))
	}
	toWeights(weights)
	job.Progress(2, steps)

	w := form.ItemWeights{Grades: grades, Items: items}
	if o.Weights == all || o.Weights >= len(items) {
		w.Strong, w.Sources, w.Targets = allEntries(weights), linalg.NewDense(len(items), 0), linalg.NewDense(0, len(items))
	} else {
		w.Strong = takeStrongest(weights, o.Weights)
		w.Sources, w.Targets = summarise(weights, support, min(o.Rank, len(items)), job.Seed)
	}
	job.Progress(steps, steps)
	return form.NewItemWeights(w, job.Data.FittedItems()), nil, ctx.Err()
}

// mostPicked returns, in rising order, up to limit of the columns with the most entries.
func mostPicked(byUser *dataset.Matrix, limit int) []int32 {
	counts := byUser.ColumnCounts()
	items := make([]int32, len(counts))
	for item := range items {
		items[item] = int32(item)
	}
	slices.SortFunc(items, func(a, b int32) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	return slices.Sorted(slices.Values(items[:min(limit, len(items))]))
}

// keepColumns drops the other columns in place, and numbers these by their position.
func keepColumns(m *dataset.Matrix, cols []int32) {
	positions, from, to := form.Positions(cols, m.Cols), int64(0), int64(0)
	for r := range m.Rows() {
		for ; from < m.Starts[r+1]; from++ {
			if position := positions[m.Index[from]]; position >= 0 {
				m.Index[to], m.Value[to] = position, m.Value[from]
				to++
			}
		}
		m.Starts[r+1] = to
	}
	m.Cols, m.Index, m.Value = len(cols), m.Index[:to], m.Value[:to]
}

// lowerGram returns the lower triangle of XᵀX. It takes a band of rows at a time, so that the band
// stays in the cache while each user's history is read once for it.
func lowerGram(ctx context.Context, x *dataset.Matrix) linalg.Dense {
	const cellsPerBand = 1 << 18
	gram := linalg.NewDense(x.Cols, x.Cols)
	parallel.For(x.Cols, max(cellsPerBand/max(x.Cols, 1), 1), func(lo, hi int) {
		if ctx.Err() != nil {
			return
		}
		for user := range x.Rows() {
			row := x.Row(user)
			for at, _ := row.Find(int32(lo)); at < row.Len() && int(row.Index[at]) < hi; at++ {
				upToItem := dataset.Row{Index: row.Index[:at+1], Value: row.Value}
				form.Scatter(row.Value[at], upToItem, gram.Row(int(row.Index[at])))
			}
		}
	})
	return gram
}

// toWeights turns the inverse P into the weights −P[i][j] / P[j][j], with zeros on the diagonal.
func toWeights(p linalg.Dense) {
	scales := make([]float32, p.Cols)
	for j := range scales {
		scales[j] = -1 / p.Row(j)[j]
	}
	p.ScaleColumns(scales)
	for i := range p.Rows {
		p.Row(i)[i] = 0
	}
}
