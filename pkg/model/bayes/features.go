package bayes

import (
	"context"
	"math"

	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model/form"
)

// The columns of a table of features. The directions of who rated what come next, then those of tags.
const (
	constantFeature = iota
	activityFeature
	firstDirection
)

const svdRounds = 3

// features describe users and items by all that is known of them besides the values of their ratings.
type features struct {
	users, items linalg.Dense
	// loadings is items × directions. A user's directions are the sum of their items' rows, over √n.
	loadings linalg.Dense
}

func describe(ctx context.Context, data *dataset.Dataset, directions int, seed uint64) (features, error) {
	byUser := form.Grades{}.Matrix(data)
	userDamping, itemDamping := damping(byUser)
	for user, weight := range userDamping {
		row := byUser.Row(user)
		for j, item := range row.Index {
			row.Value[j] = weight * itemDamping[item]
		}
	}
	byItem := byUser.Transpose()
	directions = max(1, min(directions, byUser.Rows()/2, byItem.Rows()/2))
	picks, err := linalg.TruncatedSVD(ctx, sparse(byUser), sparse(byItem), directions, svdRounds, seed)
	if err != nil {
		return features{}, err
	}
	scaleRows(picks.U, userDamping)
	scaleRows(picks.V, itemDamping)

	var tagged linalg.Dense
	if tags := data.TagsOf(dataset.Feature); tags != nil {
		kinds, err := linalg.TruncatedSVD(ctx, sparse(tags), sparse(tags.Transpose()), min(directions, tags.Cols), svdRounds, seed)
		if err != nil {
			return features{}, err
		}
		tagged = kinds.U
		tagged.ScaleColumns(unitScales(tagged))
	}
	return features{tabulate(byUser, picks.V, linalg.Dense{}), tabulate(byItem, picks.U, tagged), picks.V}, nil
}

func sparse(m *dataset.Matrix) linalg.Sparse {
	return linalg.Sparse{Starts: m.Starts, Index: m.Index, Value: m.Value}
}

// damping returns a weight for each row and column that keeps the longest from taking over the
// singular vectors. Padding the counts keeps small cliques from doing so instead.
func damping(m *dataset.Matrix) (rows, cols []float32) {
	const padding = 3 // in average counts
	weight := func(count, among int) float32 {
		return float32(1 / math.Sqrt(float64(count)+padding*float64(m.Len()+1)/float64(among)))
	}
	rows, cols = make([]float32, m.Rows()), make([]float32, m.Cols)
	for r := range rows {
		rows[r] = weight(m.Row(r).Len(), len(rows))
	}
	for c, count := range m.ColumnCounts() {
		cols[c] = weight(int(count), len(cols))
	}
	return rows, cols
}

// tabulate returns the features of a pattern's rows. It rescales loadings, in place, so that each
// direction has a mean square of 1.
func tabulate(pattern *dataset.Matrix, loadings, extra linalg.Dense) linalg.Dense {
	directions := sparse(pattern.WithValues(nil)).Mul(loadings)
	activities, shares := make([]float32, pattern.Rows()), make([]float32, pattern.Rows())
	for r := range shares {
		activities[r], shares[r] = form.PullTerms(pattern.Row(r).Len())
	}
	scaleRows(directions, shares)
	scales := unitScales(directions)
	directions.ScaleColumns(scales)
	loadings.ScaleColumns(scales)

	table := linalg.NewDense(pattern.Rows(), firstDirection+directions.Cols+extra.Cols)
	for r, activity := range activities {
		row := table.Row(r)
		row[constantFeature], row[activityFeature] = 1, activity
		copy(row[firstDirection:], directions.Row(r))
		copy(row[firstDirection+directions.Cols:], extra.Row(r))
	}
	return table
}

// unitScales returns the factors that give each column a mean square of 1, and 0 for an empty column.
func unitScales(d linalg.Dense) []float32 {
	gram, scales := linalg.Gram(d), make([]float32, d.Cols)
	for c := range scales {
		if squares := gram.Row(c)[c]; squares > 0 {
			scales[c] = float32(math.Sqrt(float64(d.Rows) / float64(squares)))
		}
	}
	return scales
}
