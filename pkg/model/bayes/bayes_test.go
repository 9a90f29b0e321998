package bayes_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/bayes"
	"github.com/usher-rec/usher/pkg/model/modeltest"
)

func TestContracts(t *testing.T) {
	modeltest.Run(t, bayes.Name, map[string]string{"bayes.sweeps": "12"})
}

// Ratings of rank 3 plus noise can be predicted down to about the noise, on any scale.
func TestReachesTheNoise(t *testing.T) {
	const size, rank, noise = 150, 3, 0.3
	for _, unit := range []float64{1, 1000} {
		random := rand.New(rand.NewPCG(1, 2))
		var factors [2][size][rank]float64
		for k := range 2 * size * rank {
			factors[k%2][k/2%size][k/2/size] = random.NormFloat64()
		}
		var b dataset.Builder
		for user, x := range factors[0] {
			for item, y := range factors[1] {
				if rating := 7 + x[0]*y[0] + x[1]*y[1] + x[2]*y[2] + noise*random.NormFloat64(); random.IntN(2) == 0 {
					b.AddRating(fmt.Sprint(user), fmt.Sprint(item), float32(unit*rating), dataset.NoTime)
				}
			}
		}
		all, _ := b.Build(nil)
		data, held := modeltest.HoldOut(all)
		m := modeltest.Fit(t, data, bayes.Name, nil).Models[bayes.Name]
		if got := modeltest.RMSE(m, held, func(user int32) model.Query { return model.StoredQuery(data, user) }) / unit; got > 1.2*noise {
			t.Errorf("in units of %v the RMSE is %.3f, and the noise is %v", unit, got, noise)
		}
	}
}

// Folding in an unchanged history must give the stored answers, or one recent rating would shift them all.
func TestFoldInStartsFromTheStoredUser(t *testing.T) {
	data := dataset.Synthetic{Users: 200, Items: 80, Ratings: 5000, Seed: 1}.Build()
	m := modeltest.Fit(t, data, bayes.Name, map[string]string{"bayes.sweeps": "12"}).Models[bayes.Name]
	for user := range int32(20) {
		q := model.StoredQuery(data, user)
		stored := modeltest.Scores(m, data, q)
		q.Changed = true
		for item, folded := range modeltest.Scores(m, data, q) {
			if math.Abs(float64(folded-stored[item])) > 1e-3 {
				t.Fatalf("user %d, item %d: %v folded in, and %v stored", user, item, folded, stored[item])
			}
		}
	}
}
