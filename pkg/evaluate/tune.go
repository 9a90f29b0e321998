package evaluate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/catalog"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/train"
)

// Search looks for the options that suit one model best.
type Search struct {
	Model  string
	Metric Metric
	// Points name their factors as "model.option". The first is empty: the options as they were.
	Points []Point
}

// Trial is one point of a search or study, with the model's figures there.
type Trial struct {
	Point   Point
	Figures Figures
	// Gain is over the search's first trial, or the study's reference. It is paired, and positive if better.
	Gain  snapshot.Estimate
	Curve []Figures // by epoch or round
}

// Tuned is the result of a search.
type Tuned struct {
	Search
	About  string // how the validation rows were chosen
	Data   snapshot.DataSummary
	Top    int
	Trials []Trial // on the validation rows
	Best   int
	// Before and After are the first trial and the best, refitted and scored on test rows that played no
	// part in the search. A winner's figure on the rows that chose it is too good.
	Before, After Trial
}

// SearchMetrics are those that a search can aim at.
func SearchMetrics() []Metric { return []Metric{RMSE, MAE, NDCG, ListRecall, MAP, HitRate} }

// NewSearch checks a search of the whole grid or, with trials other than 0, of so many random points.
// An empty name means the last model in the grid, and an empty metric RMSE or NDCG, by its kind.
func NewSearch(name string, metric Metric, grid Grid, trials int, options train.Options) (Search, error) {
	s := Search{Model: name, Metric: metric}
	if trials > MaxTrials {
		return s, fmt.Errorf("a search can have at most %d trials", MaxTrials)
	}
	points := grid.Sample(trials, options.Seed)
	if trials == 0 {
		var err error
		if points, err = grid.Points(); err != nil {
			return s, err
		}
	}
	s.Points = append([]Point{nil}, points...)
	for _, point := range s.Points {
		if err := withSettings(options, point).Check(); err != nil {
			return s, err
		}
	}
	var target model.Spec
	for _, spec := range catalog.All() {
		varied := slices.ContainsFunc(grid, func(f Factor) bool { return strings.HasPrefix(f.Name, spec.Name+".") })
		if spec.Name == name || name == "" && varied {
			target = spec
		}
	}
	switch s.Model = target.Name; {
	case target.Kind != model.Rating && target.Kind != model.Ranking:
		return s, fmt.Errorf("a search needs a rating or ranking model to score, and %q is neither", cmp.Or(name, s.Model))
	case len(options.Models) > 0 && !slices.Contains(options.Models, s.Model):
		return s, fmt.Errorf("the search scores %s, which is not among the models to fit", s.Model)
	case metric == "" && target.Kind == model.Rating:
		s.Metric = RMSE
	case metric == "":
		s.Metric = NDCG
	case !slices.Contains(SearchMetrics(), metric):
		return s, fmt.Errorf("a search cannot aim at %q; choose from %v", metric, SearchMetrics())
	case metric.IsError() && target.Kind != model.Rating:
		return s, fmt.Errorf("%s predicts no ratings, so it has no %s", s.Model, metric)
	}
	return s, nil
}

// withSettings returns options in which each setting, named "model.option", holds.
func withSettings(options train.Options, settings []Setting) train.Options {
	set := map[string]string{}
	maps.Copy(set, options.Set)
	for _, s := range settings {
		set[s.Name] = s.Value
	}
	options.Set = set
	return options
}

// Options returns the starting options with the best trial's settings.
func (t *Tuned) Options(start train.Options) train.Options {
	return withSettings(start, t.Trials[t.Best].Point)
}

// Run sets the test rows aside, and scores each point on validation rows drawn from the rest in the
// same way. With k folds, the test rows are a random share, and the folds validate.
func (s Search) Run(ctx context.Context, data *dataset.Dataset, splitter Splitter, setup Setup) (*Tuned, error) {
	outer, inner := splitter, splitter
	if inner.Seed = dataset.Mix(splitter.Seed); outer.Method == KFold {
		outer.Method = Random
	}
	test, err := outer.Split(data)
	if err != nil {
		return nil, err
	}
	only := slices.Collect(test.All)
	test.All = slices.Values(only)
	validation, err := inner.Split(only[0].Train)
	if err != nil {
		return nil, err
	}
	if setup.only = s.Model; s.Metric.IsError() {
		setup.Top = 0
	}
	if err := s.check(data, setup); err != nil {
		return nil, err
	}
	t := &Tuned{Search: s, About: validation.About, Data: snapshot.Summarise(data), Top: setup.Top}
	if t.Trials, err = s.try(ctx, "Trial", validation, setup, s.Points); err != nil {
		return nil, err
	}
	for i, trial := range t.Trials {
		if trial.Gain.Value > t.Trials[t.Best].Gain.Value {
			t.Best = i
		}
	}
	finalists := []Point{nil}
	if t.Best > 0 {
		finalists = append(finalists, s.Points[t.Best])
	}
	final, err := s.try(ctx, "Test", test, setup, finalists)
	if err != nil {
		return nil, err
	}
	t.Before, t.After = final[0], final[len(final)-1]
	return t, nil
}

// check plans every point, so that a bad value shows before the first fit.
func (s Search) check(data *dataset.Dataset, setup Setup) error {
	start := setup.Train
	for _, point := range s.Points {
		setup.Train = withSettings(start, point)
		plan, err := setup.plan(data)
		if err != nil {
			return err
		}
		for _, setting := range point {
			owner, _, _ := strings.Cut(setting.Name, ".")
			if !slices.ContainsFunc(plan.Models, func(m train.Planned) bool { return m.Info.Name == owner }) {
				return fmt.Errorf("%s does not build on %s, so %s cannot change its score", s.Model, owner, setting.Name)
			}
		}
	}
	return nil
}

// try scores each point, and its gain over the first.
func (s Search) try(ctx context.Context, label string, splits Splits, setup Setup, points []Point) ([]Trial, error) {
	var (
		trials []Trial
		first  *answers
	)
	start := setup.Train
	for i, point := range points {
		name := cmp.Or(point.String(), "the starting options")
		setup.announce("%s %d of %d: %s", label, i+1, len(points), name)
		setup.Train = withSettings(start, point)
		p, err := run(ctx, splits, setup)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		a := p.model(s.Model)
		if first == nil {
			first = a
		}
		trial := Trial{Point: point, Figures: p.scored(a).Figures, Gain: p.gain(s.Metric, a, first)}
		if trial.Gain.Count == 0 {
			return nil, errors.New("the held-out rows are too few to measure " + string(s.Metric) + " on")
		}
		trials = append(trials, trial)
	}
	return trials, nil
}
