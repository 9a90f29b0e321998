package engine_test

import (
	"testing"

	"github.com/usher-rec/usher/internal/testenv"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/ingest"
	"github.com/usher-rec/usher/pkg/measure"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/modeltest"
)

func TestTagsPredictNewItemsBetterThanTheUsersAverage(t *testing.T) {
	items, err := ingest.LoadItems(t.Context(), ingest.ItemOptions{Source: ingest.Source{Location: testenv.Data(t, "ml-1m/movies.dat")}})
	if err != nil {
		t.Fatal(err)
	}
	all, isNew := modeltest.Real(t, "ml-1m/ratings.dat"), func(e dataset.Entry) bool { return e.Item%5 == 0 }
	rmse := func(data *dataset.Dataset) float64 {
		e, err := engine.New(modeltest.Fit(t, data.Filter(func(e dataset.Entry) bool { return !isNew(e) }), model.Baseline, nil))
		if err != nil {
			t.Fatal(err)
		}
		ratings, err := measure.Predict(t.Context(), e, "", data.Filter(isNew))
		if err != nil {
			t.Fatal(err)
		}
		return ratings.RMSE().Value
	}
	if tagged, plain := rmse(all.WithItems(items)), rmse(all); tagged > 0.985*plain {
		t.Errorf("the RMSE is %.4f with tags, and %.4f without", tagged, plain)
	}
}
