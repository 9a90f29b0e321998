package modeltest

import (
	"math"
	"testing"

	"github.com/usher-rec/usher/internal/testenv"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/ingest"
	"github.com/usher-rec/usher/pkg/model"
)

// Real reads a ratings file under the folder of real data sets.
func Real(t testing.TB, name string) *dataset.Dataset {
	t.Helper()
	data, err := ingest.Load(t.Context(), ingest.Options{Ratings: []ingest.Source{{Location: testenv.Data(t, name)}}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// HoldOut sets a tenth of the rows aside.
func HoldOut(all *dataset.Dataset) (rest, held *dataset.Dataset) {
	draw := all.Lottery(5)
	return all.Filter(func(e dataset.Entry) bool { return draw(e) >= 0.1 }), all.Filter(func(e dataset.Entry) bool { return draw(e) < 0.1 })
}

// RMSE scores a model on held-out ratings, where query says what it is told of each user.
func RMSE(m model.Model, held *dataset.Dataset, query func(user int32) model.Query) float64 {
	var scratch model.Scratch
	squares := 0.0
	for user := range held.Ratings.Rows() {
		if row := held.Ratings.Row(user); row.Len() > 0 {
			scratch.Reset()
			ratings := scratch.Floats(row.Len())
			m.For(query(int32(user)), &scratch).Score(row.Index, ratings)
			for j, rating := range ratings {
				squares += math.Pow(float64(held.Scale.Clip(rating)-row.Value[j]), 2)
			}
		}
	}
	return math.Sqrt(squares / float64(held.Ratings.Len()))
}
