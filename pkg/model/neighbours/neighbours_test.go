package neighbours_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/modeltest"
)

func TestContract(t *testing.T) {
	for _, name := range []string{"hrs1", "hrs2", "cfp"} {
		t.Run(name, func(t *testing.T) { modeltest.Run(t, name, nil) })
	}
}

// profileOf is a user's mean rating under each key.
func profileOf(data *dataset.Dataset, user int, key func(item int32) string) map[string]float64 {
	ratings := map[string][]float64{}
	row := data.Ratings.Row(user)
	for j, item := range row.Index {
		ratings[key(item)] = append(ratings[key(item)], float64(row.Value[j]))
	}
	profile := map[string]float64{}
	for column, values := range ratings {
		profile[column] = stat.Mean(values, nil)
	}
	return profile
}

func compare(a, b map[string]float64) (similarity, distance float64) {
	var xs, ys []float64
	for column, x := range a {
		y, shared := b[column]
		if distance += (x - y) * (x - y); shared {
			xs, ys = append(xs, x), append(ys, y)
		}
	}
	for column, y := range b {
		if _, shared := a[column]; !shared {
			distance += y * y
		}
	}
	if len(xs) > 1 && stat.Variance(xs, nil) > 1e-9 && stat.Variance(ys, nil) > 1e-9 {
		similarity = max(stat.Correlation(xs, ys, nil), 0)
	}
	return similarity, distance
}

func TestPrintedFormulaMatchesItsDefinition(t *testing.T) {
	data := dataset.Synthetic{Users: 60, Items: 40, Ratings: 1500, Seed: 3}.Build()
	byGenres := func(item int32) string { return fmt.Sprint(data.Catalog.ItemTags.Row(int(item)).Index) }
	for _, c := range []struct {
		name    string
		key     func(int32) string
		nearest int
	}{{"cfp", data.Items.At, 0}, {"hrs1", byGenres, 0}, {"hrs2", byGenres, 7}} {
		set := map[string]string{c.name + ".formula": "printed", c.name + ".neighbours": fmt.Sprint(c.nearest)}
		fitted := modeltest.Fit(t, data, c.name, set).Models[c.name]
		for user := range 5 {
			type rater struct{ similarity, distance, rating float64 }
			raters := make([][]rater, data.Items.Len())
			for e := range data.Ratings.Entries {
				if int(e.User) != user {
					similarity, distance := compare(profileOf(data, user, c.key), profileOf(data, int(e.User), c.key))
					raters[e.Item] = append(raters[e.Item], rater{similarity, distance, float64(e.Value)})
				}
			}
			for item, got := range modeltest.Scores(fitted, data, model.StoredQuery(data, int32(user))) {
				voters := raters[item]
				if c.nearest > 0 {
					slices.SortStableFunc(voters, func(a, b rater) int { return cmp.Compare(a.distance, b.distance) })
					voters = voters[:min(c.nearest, len(voters))]
				}
				var sum, weights float64
				for _, v := range voters {
					sum, weights = sum+v.similarity*v.rating, weights+v.similarity
				}
				if weights > 1e-3 && !(math.Abs(float64(got)-sum/weights) < 1e-3) {
					t.Errorf("%s, user %d, item %d: got %v, want %v", c.name, user, item, got, sum/weights)
				}
			}
		}
	}
}
