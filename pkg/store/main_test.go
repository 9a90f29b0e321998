package store_test

import (
	"context"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/store"
	"github.com/usher-rec/usher/pkg/train"
)

func TestMain(m *testing.M) {
	store.Fit = func(data *dataset.Dataset, models ...string) (*snapshot.Snapshot, error) {
		options := train.DefaultOptions()
		options.Models, options.Fast = models, true
		plan, err := train.NewPlan(data, options)
		if err != nil {
			return nil, err
		}
		return plan.Train(context.Background(), train.Hooks{})
	}
	m.Run()
}
