// Package modeltest is the suite that every model passes, and the way for a model's own tests to fit it.
package modeltest

import (
	"context"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/catalog"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/train"
)

// Fit trains the named model as `usher train --models name` would, with the models that it can use.
// Set maps "model.option" to a value.
func Fit(t testing.TB, data *dataset.Dataset, name string, set map[string]string) *snapshot.Snapshot {
	t.Helper()
	snap, err := fit(t.Context(), data, name, set)
	if err != nil {
		t.Fatal(err)
	}
	return snap
}

func fit(ctx context.Context, data *dataset.Dataset, name string, set map[string]string) (*snapshot.Snapshot, error) {
	options := train.DefaultOptions()
	options.Models, options.Set = append([]string{name}, specOf(name).Uses...), set
	plan, err := train.NewPlan(data, options)
	if err != nil {
		return nil, err
	}
	return plan.Train(ctx, train.Hooks{})
}

func specOf(name string) model.Spec {
	for _, spec := range catalog.All() {
		if spec.Name == name {
			return spec
		}
	}
	return model.Spec{}
}

// Scores returns a model's score of every fitted item.
func Scores(m model.Model, data *dataset.Dataset, q model.Query) []float32 {
	scores := make([]float32, data.FittedItems())
	m.For(q, new(model.Scratch)).Score(nil, scores)
	return scores
}
