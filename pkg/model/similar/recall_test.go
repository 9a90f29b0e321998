package similar_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/measure"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/cooccur"
	"github.com/usher-rec/usher/pkg/model/form"
	"github.com/usher-rec/usher/pkg/model/modeltest"
)

// Given one item that a user liked, the ten most similar should hold more of their held-out likes than
// the ten most popular, and no fewer than the ten nearest by plain cosine.
func TestOneLikeFindsHeldOutLikes(t *testing.T) {
	for _, file := range []string{"ml-1m/ratings.dat", "book-crossing/explicit/BX-Ratings.csv"} {
		t.Run(file, func(t *testing.T) {
			data, held := modeltest.HoldOut(modeltest.Real(t, file))
			got, popular, cosine := recalls(t, data, held)
			t.Logf("recall@10: similar %.4f, popular %.4f, cosine %.4f", got, popular, cosine)
			if got <= popular || got < cosine {
				t.Error("similar falls short")
			}
		})
	}
}

func recalls(t *testing.T, data, held *dataset.Dataset) (similar, popular, cosine float64) {
	snap := modeltest.Fit(t, data, model.Similar, nil)
	e, err := engine.New(snap)
	if err != nil {
		t.Fatal(err)
	}
	likeCounts, cosines := modeltest.Scores(snap.Models[model.Popular], data, basket()), plainCosine(data)
	likes := data.Ratings.Filter(func(e dataset.Entry) bool { return e.Value >= data.Relevant })
	random, best, judged := rand.New(rand.NewPCG(1, 2)), cooccur.NewStrongest(10), 0.0
	for _, judge := range measure.Judges(data, held, false, 5000) {
		liked := likes.Row(int(data.Users.Index(judge.UserID))).Index
		if len(liked) == 0 {
			continue
		}
		seed := liked[random.IntN(len(liked))]
		worth := func(id string) float64 {
			if slices.Contains(judge.Likes, id) {
				return 1 / float64(len(judge.Likes))
			}
			return 0
		}
		recall := func(scores []float32) (sum float64) {
			for item, score := range scores {
				if int32(item) != seed {
					best.Offer(int32(item), score)
				}
			}
			for _, item := range best.Take().Index {
				sum += worth(data.Items.At(item))
			}
			return sum
		}
		list, err := e.Similar(t.Context(), engine.SimilarRequest{ItemIDs: []string{data.Items.At(seed)}, Count: 10})
		if err != nil {
			t.Fatal(err)
		}
		for _, item := range list.Items {
			similar += worth(item.ID)
		}
		popular, cosine, judged = popular+recall(likeCounts), cosine+recall(cosines(seed)), judged+1
	}
	return similar / judged, popular / judged, cosine / judged
}

// plainCosine returns a function that gives every item's cosine with a seed, over who rated them.
func plainCosine(data *dataset.Dataset) func(seed int32) []float32 {
	byUser := form.Grades{}.Matrix(data)
	byItem, scores := byUser.Transpose(), make([]float32, data.FittedItems())
	return func(seed int32) []float32 {
		clear(scores)
		raters := byItem.Row(int(seed))
		for _, user := range raters.Index {
			form.Scatter(1, byUser.Row(int(user)), scores)
		}
		for item, both := range scores {
			if both > 0 {
				scores[item] /= float32(math.Sqrt(float64(raters.Len() * byItem.Row(item).Len())))
			}
		}
		return scores
	}
}
