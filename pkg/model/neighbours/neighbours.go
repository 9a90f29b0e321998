// Package neighbours holds the user-neighbour models of "Big data and intelligent software systems":
// hrs1 and hrs2, which compare users through a summary matrix, and cfp, which compares raw ratings.
// The summary matrix has a column for each combination of the values of one item feature.
package neighbours

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
)

// HRS1Spec describes hrs1 to the catalog.
func HRS1Spec() model.Spec {
	return spec("hrs1", "the most similar users, by their summary rows", Options{summary: true})
}

// HRS2Spec describes hrs2 to the catalog.
func HRS2Spec() model.Spec {
	return spec("hrs2", "the nearest users, by their summary rows", Options{summary: true, byDistance: true})
}

// CFPSpec describes cfp to the catalog.
func CFPSpec() model.Spec {
	return spec("cfp", "the most similar users, by their ratings", Options{})
}

func spec(name, summary string, defaults Options) model.Spec {
	defaults.Formula, defaults.Shrink, defaults.Damping, defaults.Pool = residual, 25, 1, 10_000
	return model.Spec{
		Name: name, Summary: summary, Kind: model.Rating, Needs: []string{model.Baseline}, FoldsIn: true,
		New: func() model.Trainer { options := defaults; return &options },
	}
}

// The formulas.
const (
	residual = "residual"
	printed  = "printed"
)

// paperNeighbours is the size of hrs2's neighbourhood in the paper.
const paperNeighbours = 80

// Options are the models' settings.
type Options struct {
	Formula    string  `json:"formula" help:"residual: neighbours vote on baseline's errors. printed: the paper's weighted mean of ratings, with no shrink or damping."`
	Neighbours int     `json:"neighbours" help:"How many of an item's raters vote. 0 means 80, or all of them for printed hrs1 and cfp."`
	Shrink     float32 `json:"shrink" help:"A similarity over n columns is scaled by n/(n+shrink)."`
	Damping    float32 `json:"damping" help:"The weight of a vote for baseline's own answer."`
	Pool       int     `json:"pool" help:"Only this many of the most active users can be neighbours, which bounds the cost of a call."`

	summary, byDistance bool
}

// Plan implements model.Trainer.
func (o *Options) Plan(budget model.Budget) error {
	if o.Formula != residual && o.Formula != printed {
		return fmt.Errorf("formula is %q; choose from %s, %s", o.Formula, residual, printed)
	}
	if o.Neighbours < 0 || o.Shrink < 0 || o.Damping < 0 || o.Pool < 1 {
		return errors.New("neighbours, shrink and damping cannot be negative, and pool must be positive")
	}
	if o.Formula == printed {
		o.Shrink, o.Damping = 0, 0
	}
	if o.Neighbours == 0 && (o.Formula == residual || o.byDistance) {
		o.Neighbours = paperNeighbours
	}
	o.Neighbours = min(o.Neighbours, math.MaxInt32)
	switch {
	case o.summary && budget.Data.TagsOf(dataset.Summary) == nil:
		return model.LeftOut("there are no item tags for its summary matrix")
	case budget.Asked:
		return nil
	case budget.SkipsExtras():
		return model.Extra
	case !o.summary && budget.Data.Users.Len() > o.Pool:
		return model.LeftOut(fmt.Sprintf("it is slow with more than %d users", o.Pool))
	}
	return nil
}

// Fit implements model.Trainer. These models are lazy: the work is done at each prediction.
func (o *Options) Fit(_ context.Context, job model.Job) (model.Model, model.Choices, error) {
	m := &form.UserNeighbours{
		Data: job.Data, Pool: mostActive(job.Data.Ratings, o.Pool),
		Nearest: o.Neighbours, ByDistance: o.byDistance, Shrink: o.Shrink, Damping: o.Damping,
	}
	if o.summary {
		m.Columns, _ = summaryColumns(job.Data)
	} else {
		m.Columns = identity(job.Data.FittedItems())
	}
	if o.Formula == residual {
		m.Baseline = job.Members[model.Baseline]
	}
	return m, nil, nil
}

func identity(n int) []int32 {
	indices := make([]int32, n)
	for i := range indices {
		indices[i] = int32(i)
	}
	return indices
}

func mostActive(ratings *dataset.Matrix, limit int) []int32 {
	users := identity(ratings.Rows())
	if len(users) > limit {
		slices.SortFunc(users, func(a, b int32) int {
			return cmp.Or(ratings.Row(int(b)).Len()-ratings.Row(int(a)).Len(), int(a-b))
		})
		users = slices.Clone(users[:limit])
		slices.Sort(users)
	}
	return users
}

// summaryColumns numbers the distinct sets of summary tags among the rated items.
func summaryColumns(data *dataset.Dataset) (columns []int32, count int) {
	columns = slices.Repeat([]int32{-1}, data.FittedItems())
	tags, numbers := data.TagsOf(dataset.Summary), map[string]int32{}
	for item, raters := range data.Ratings.ColumnCounts() {
		if tags == nil || raters == 0 || tags.Row(item).Len() == 0 {
			continue
		}
		set := fmt.Sprint(tags.Row(item).Index)
		if _, known := numbers[set]; !known {
			numbers[set] = int32(len(numbers))
		}
		columns[item] = numbers[set]
	}
	return columns, len(numbers)
}

// SummarySize returns the number of columns of the summary matrix, and of its filled cells.
func SummarySize(data *dataset.Dataset) (columns, cells int) {
	byItem, columns := summaryColumns(data)
	var scratch model.Scratch
	for user := range data.Users.Len() {
		scratch.Reset()
		cells += form.Profile(data.Ratings.Row(user), byItem, &scratch).Len()
	}
	return columns, cells
}
