package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/measure"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/train"
)

// fitted is a snapshot with what was seen while it was trained.
type fitted struct {
	*snapshot.Snapshot
	costs map[string]Figures // by model
	curve []Figures          // by epoch or round, for the setup's only model
}

// plan is what train would fit on data, less the models that will not be scored or built on.
func (s Setup) plan(data *dataset.Dataset) (*train.Plan, error) {
	plan, err := train.NewPlan(data, s.Train)
	if err != nil {
		return nil, err
	}
	if reason, leftOut := plan.LeftOut[s.only]; leftOut {
		return nil, fmt.Errorf("%s is left out: %s", s.only, reason)
	}
	needed := map[string]bool{model.Baseline: true, model.Popular: true, model.Trending: true, s.only: true}
	for _, m := range slices.Backward(plan.Models) {
		scored := s.only == "" && m.Info.Kind != model.Similarity && (m.Info.FoldsIn || !s.defaultsOnly)
		if scored || needed[m.Info.Name] {
			needed[m.Info.Name] = true
			for _, member := range m.Info.Members {
				needed[member] = true
			}
		}
	}
	plan.Models = slices.DeleteFunc(plan.Models, func(m train.Planned) bool { return !needed[m.Info.Name] })
	return plan, nil
}

func (s Setup) fit(ctx context.Context, split Split) (*fitted, error) {
	plan, err := s.plan(split.Train)
	if err != nil {
		return nil, err
	}
	w := &watcher{setup: s, split: split, clocks: map[string]*stopwatch{}}
	for _, m := range plan.Models {
		w.clocks[m.Info.Name] = new(stopwatch)
	}
	hooks := train.Hooks{Progress: w.progress, Fitted: w.fitted}
	if s.curves {
		if hooks.Observe, err = w.observer(ctx); err != nil {
			return nil, err
		}
	}
	fit := plan.Train
	if s.once {
		fit = plan.TrainOnce
	}
	snap, err := fit(ctx, hooks)
	if err = cmp.Or(err, w.err); err != nil {
		return nil, err
	}
	f := &fitted{Snapshot: snap, costs: map[string]Figures{}, curve: w.curve}
	for name := range w.clocks {
		f.costs[name] = w.cost(name)
	}
	return f, nil
}

// watcher times each model's fits, and scores one of them as it goes.
type watcher struct {
	setup  Setup
	split  Split
	clocks map[string]*stopwatch
	flops  float64
	curve  []Figures
	err    error
}

func (w *watcher) progress(name string, stage train.Stage, done, total int) {
	w.clocks[name].start()
	if w.setup.Hooks.Progress != nil {
		w.setup.Hooks.Progress(name, stage, done, total)
	}
}

func (w *watcher) fitted(name string, stage train.Stage, elapsed time.Duration) {
	w.clocks[name].stop()
	if w.setup.Hooks.Fitted != nil {
		w.setup.Hooks.Fitted(name, stage, elapsed)
	}
}

func (w *watcher) cost(name string) Figures {
	cost := Figures{}
	cost.putExact(FitSeconds, w.clocks[name].wall.Seconds())
	cost.putExact(FitCPUSeconds, w.clocks[name].cpu.Seconds())
	if name == w.setup.only && w.flops > 0 {
		cost.putExact(GFLOPs, w.flops/1e9)
	}
	return cost
}

// observer returns a hook that scores each step with the clock stopped. Nothing flows back to the fit.
func (w *watcher) observer(ctx context.Context) (func(string, train.Stage, int, model.Model, float64), error) {
	fallbacks, err := Setup{Train: w.setup.Train, only: model.Baseline, once: true}.fit(ctx, w.split)
	if err != nil {
		return nil, err
	}
	base, err := engine.New(fallbacks.Snapshot)
	return func(name string, _ train.Stage, step int, m model.Model, flops float64) {
		if name != w.setup.only {
			return
		}
		w.clocks[name].stop()
		defer w.clocks[name].start()
		w.flops = flops
		e := base.With(snapshot.ModelInfo{Name: name, Kind: model.Rating}, m)
		ratings, err := measure.Predict(ctx, e, name, w.split.Test)
		point := w.cost(name)
		point.putExact(Step, float64(step))
		point.putErrors(ratings)
		w.curve, w.err = append(w.curve, point), cmp.Or(w.err, err, w.setup.putKnown(ctx, point, e, name))
	}, err
}

// putKnown records a model's error on its own training rows, if the setup asks for it.
func (s Setup) putKnown(ctx context.Context, figures Figures, e *engine.Engine, name string) error {
	if !s.known || name != s.only {
		return nil
	}
	ratings, err := measure.Predict(ctx, e, name, e.Snapshot().Data)
	figures.put(KnownRMSE, ratings.RMSE())
	return err
}
