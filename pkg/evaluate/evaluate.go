// Package evaluate measures models on held-out rows: one evaluation, a search over options, or a study
// that repeats a published experiment. Every fit comes from train, which never sees a test row, and
// every answer from the engine.
package evaluate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/train"
)

// DefaultTop and MaxTop are lengths of the lists that are scored.
const (
	DefaultTop = 10
	MaxTop     = 1000
)

// Setup says what to fit and how to score it.
type Setup struct {
	Train train.Options
	// Top is the length of a list. With 0, no lists are scored.
	Top int
	// SampleUsers limits the test users of each split; 0 scores all.
	SampleUsers int

	Hooks train.Hooks
	// Announce is told of each piece of work as it starts. It may be nil.
	Announce func(work string)

	only         string // the one model to fit, with what it builds on
	defaultsOnly bool   // fit only the models that could be a default
	once         bool   // fit with train.Plan.TrainOnce
	curves       bool   // score the only model after each epoch or round
	known        bool   // score the only model on its training rows too
}

func (s Setup) announce(format string, args ...any) {
	if s.Announce != nil {
		s.Announce(fmt.Sprintf(format, args...))
	}
}

// Run fits the models on each split and scores them on its test rows.
func Run(ctx context.Context, splits Splits, setup Setup) (*Result, error) {
	p, err := run(ctx, splits, setup)
	if err != nil {
		return nil, err
	}
	return p.result(), nil
}

// RunNewest is Run on a split by time, for the default models alone.
func RunNewest(ctx context.Context, data *dataset.Dataset, splitter Splitter, setup Setup) (*Result, error) {
	splitter.Method, setup.defaultsOnly = ByTime, true
	splits, err := splitter.Split(data)
	if err != nil {
		return nil, err
	}
	return Run(ctx, splits, setup)
}

// RunSnapshot scores a snapshot on the rows of newer that it was not trained on. Of the setup's models,
// it scores those that the snapshot holds.
func RunSnapshot(ctx context.Context, snap *snapshot.Snapshot, newer *dataset.Dataset, setup Setup) (*Result, error) {
	for _, name := range setup.Train.Models {
		if _, held := snap.Manifest.Model(name); !held {
			return nil, fmt.Errorf("snapshot %s has no model %q", snap.Manifest.ID, name)
		}
	}
	p, err := pooled(ctx, Given(snap.Data, newer), setup, func(Split) (*fitted, error) {
		f := &fitted{Snapshot: snap, costs: map[string]Figures{}}
		for _, info := range snap.Manifest.Models {
			f.costs[info.Name] = Figures{}
			f.costs[info.Name].putExact(FitSeconds, info.Seconds)
		}
		return f, nil
	})
	if err != nil {
		return nil, err
	}
	return p.result(), nil
}

func run(ctx context.Context, splits Splits, setup Setup) (*pool, error) {
	return pooled(ctx, splits, setup, func(split Split) (*fitted, error) { return setup.fit(ctx, split) })
}

// pooled gathers the answers that each split's models give for its test rows.
func pooled(ctx context.Context, splits Splits, setup Setup, fit func(Split) (*fitted, error)) (*pool, error) {
	p := newPool(splits.About, setup.Top)
	for split := range splits.All {
		if split.Train.Len() == 0 {
			return nil, errors.New("the split leaves no rows to train on; give more data, or hold less of it out")
		}
		if split.Test.Len() == 0 {
			return nil, fmt.Errorf("there is nothing to score: the test rows are %s, which leaves none", splits.About)
		}
		split.Test = sampleUsers(split.Test, setup.SampleUsers)
		if setup.only == "" {
			setup.announce("Fold %d: %d rows to train on, %d to score", p.folds+1, split.Train.Len(), split.Test.Len())
		}
		f, err := fit(split)
		if err != nil {
			return nil, err
		}
		if err := p.add(ctx, f, split.Test, setup); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// scores reports whether a model's predicted ratings, and its lists, are wanted.
func (s Setup) scores(info snapshot.ModelInfo, defaults snapshot.Defaults) (ratings, lists bool) {
	named := slices.Contains(s.Train.Models, info.Name) && !s.defaultsOnly
	wanted := named || len(s.Train.Models) == 0 && !s.defaultsOnly
	isDefault := info.Name == defaults.Predict || info.Name == defaults.Recommend
	if s.only != "" {
		named, wanted, isDefault = info.Name == s.only, info.Name == s.only, false
	}
	wanted = wanted || isDefault || info.Name == model.Baseline || info.Name == model.Popular
	// A rating model's lists are slow to make, and poor, so they are scored only on request.
	listing := info.Kind == model.Ranking || info.Kind == model.Rating && (named || info.Name == defaults.Recommend)
	return wanted && info.Kind == model.Rating, wanted && listing && s.Top > 0
}
