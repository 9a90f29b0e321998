package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/train"
)

const (
	// modelFactor picks a trial's model.
	modelFactor = "model"
	// validated, as an option's value, stands for what the model chooses on rows held out from training.
	validated = "validated"
)

// Study describes an experiment. Each point of its grid is an evaluation of one model, which is fitted
// once with fixed options, so that no figure is the best of several tries on the test rows.
type Study struct {
	Name, Title, About string
	Model              string // unless the grid has a factor "model"
	// The factors of Grid, and Fixed, are options of the model, except for those in rowFactors.
	Grid  Grid
	Fixed []Setting
	// Reference is the setting that each trial is tested against, with all else equal.
	Reference Setting
	TestShare float64
	Columns   []Metric
	Charts    []Chart

	curves, known bool
	rowFactors    []string
	// rows makes a trial's splits. Nil means the data as it is.
	rows func(context.Context, trialInput) (Splits, error)
	// describe adds figures about a split's training rows. It may be nil.
	describe func(*dataset.Dataset, Figures)
}

// Chart describes plots of a study: one for each combination of the factors that it does not name.
type Chart struct {
	// X is a factor or, for a curve by epoch or round, a metric.
	X string
	Y []Metric
	// Series is the factor that tells lines apart. Without one, Y lists a metric of each part, and then
	// of the whole.
	Series string
}

// Studied is the result of a study.
type Studied struct {
	Study
	Data   snapshot.DataSummary
	Split  string // how the test rows were chosen; empty if the trials differ in that
	Trials []Trial
}

type trialInput struct {
	data     *dataset.Dataset
	point    Point
	splitter Splitter
	options  train.Options
}

// Varying returns the study with grid's factors in place of its own, or added to them, and with the
// options that the user has set in place of its fixed ones.
func (s Study) Varying(grid Grid, options train.Options) (Study, error) {
	s.Grid, s.Fixed = slices.Clone(s.Grid), slices.Clone(s.Fixed)
	for _, factor := range grid {
		factor.Name = strings.TrimPrefix(factor.Name, s.Model+".")
		if at := s.Grid.index(factor.Name); at >= 0 {
			s.Grid[at] = factor
		} else {
			s.Grid = append(s.Grid, factor)
		}
	}
	s.Fixed = slices.DeleteFunc(s.Fixed, func(fixed Setting) bool { return s.Grid.index(fixed.Name) >= 0 })
	for _, key := range slices.Sorted(maps.Keys(options.Set)) {
		name := strings.TrimPrefix(key, s.Model+".")
		s.Fixed = append(slices.DeleteFunc(s.Fixed, func(f Setting) bool { return f.Name == name }), Setting{name, options.Set[key]})
	}
	points, err := s.Grid.Points()
	if err != nil {
		return s, err
	}
	for _, point := range points {
		name, settings := s.settings(point)
		for i, setting := range settings {
			if slices.ContainsFunc(settings[:i], func(other Setting) bool { return other.Name == setting.Name }) {
				return s, fmt.Errorf("the study varies %s, so give its values in the grid", setting.Name)
			}
		}
		options := withSettings(options, slices.DeleteFunc(settings, isValidated))
		options.Models = []string{name}
		if err := options.Check(); err != nil {
			return s, err
		}
	}
	return s, nil
}

// SetsShare reports whether the study varies the share of the rows that it trains on.
func (s Study) SetsShare() bool { return slices.Contains(s.rowFactors, trainShareFactor) }

func isValidated(s Setting) bool { return s.Value == validated }

// settings returns a point's model, and the options to set, as "model.option".
func (s Study) settings(point Point) (name string, settings []Setting) {
	name = cmp.Or(point.Get(modelFactor), s.Model)
	for _, setting := range slices.Concat(s.Fixed, point) {
		if setting.Name == modelFactor || slices.Contains(s.rowFactors, setting.Name) {
			continue
		}
		if !strings.Contains(setting.Name, ".") {
			setting.Name = name + "." + setting.Name
		}
		settings = append(settings, setting)
	}
	return name, settings
}

// Run runs every trial of a study that Varying has returned.
func (s Study) Run(ctx context.Context, data *dataset.Dataset, splitter Splitter, setup Setup) (*Studied, error) {
	points, err := s.Grid.Points()
	if err != nil {
		return nil, err
	}
	setup.Top, setup.once, setup.curves, setup.known = 0, true, s.curves, s.known
	if err := s.check(data, setup, points); err != nil {
		return nil, err
	}
	result := &Studied{Study: s, Data: snapshot.Summarise(data), Trials: make([]Trial, len(points))}
	started, abouts := 0, map[string]bool{}
	for _, rivals := range s.rivals(points) {
		var reference *answers
		for _, i := range rivals {
			started++
			setup.announce("Trial %d of %d: %s", started, len(points), points[i])
			p, err := s.try(ctx, trialInput{data, points[i], splitter, setup.Train}, setup)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", points[i], err)
			}
			name, _ := s.settings(points[i])
			a := p.model(name)
			result.Trials[i] = Trial{Point: points[i], Figures: p.scored(a).Figures, Curve: meanCurve(a.curves)}
			if slices.Contains(points[i], s.Reference) {
				reference = a
			} else if reference != nil {
				result.Trials[i].Gain = p.gain(RMSE, a, reference)
			}
			result.Split, abouts[p.about] = p.about, true
		}
	}
	if len(abouts) > 1 {
		result.Split = ""
	}
	return result, nil
}

// check plans every point, so that a model that cannot be fitted shows before the first fit.
func (s Study) check(data *dataset.Dataset, setup Setup, points []Point) error {
	for _, point := range points {
		name, settings := s.settings(point)
		plan, err := setup.of(name, slices.DeleteFunc(settings, isValidated)).plan(data)
		if err != nil {
			return err
		}
		rates := func(m train.Planned) bool { return m.Info.Name == name && m.Info.Kind == model.Rating }
		if !slices.ContainsFunc(plan.Models, rates) {
			return fmt.Errorf("a study scores predicted ratings, and %s predicts none", name)
		}
	}
	return nil
}

// rivals gathers the indices of the points that differ only in the reference's factor, the reference
// first. Run in that order, a study holds one trial's predictions beside those being made.
func (s Study) rivals(points []Point) (groups [][]int) {
	numbers := map[string]int{}
	for i, point := range points {
		rest := slices.DeleteFunc(slices.Clone(point), func(setting Setting) bool { return setting.Name == s.Reference.Name })
		number, met := numbers[rest.String()]
		if !met {
			number, numbers[rest.String()], groups = len(groups), len(groups), append(groups, nil)
		}
		at := len(groups[number])
		if slices.Contains(point, s.Reference) {
			at = 0
		}
		groups[number] = slices.Insert(groups[number], at, i)
	}
	return groups
}

// of returns the setup that fits and scores one model.
func (s Setup) of(name string, settings []Setting) Setup {
	s.Train = withSettings(s.Train, settings)
	s.only, s.Train.Models = name, []string{name}
	return s
}

func (s Study) try(ctx context.Context, in trialInput, setup Setup) (*pool, error) {
	if s.rows == nil {
		s.rows = func(_ context.Context, in trialInput) (Splits, error) { return in.splitter.Split(in.data) }
	}
	splits, err := s.rows(ctx, in)
	if err != nil {
		return nil, err
	}
	name, settings := s.settings(in.point)
	return pooled(ctx, splits, setup.of(name, nil), func(split Split) (*fitted, error) {
		settled, err := settle(ctx, split.Train, setup, name, settings)
		if err != nil {
			return nil, err
		}
		f, err := setup.of(name, settled).fit(ctx, split)
		if err != nil {
			return nil, err
		}
		if rank := number(Point(settled).Get(name + ".rank")); rank > 0 {
			f.costs[name].putExact(Rank, rank)
		}
		if s.describe != nil {
			s.describe(split.Train, f.costs[name])
		}
		return f, nil
	})
}

// settle replaces each validated setting with the choice that an ordinary training run makes.
func settle(ctx context.Context, data *dataset.Dataset, setup Setup, name string, settings []Setting) ([]Setting, error) {
	if !slices.ContainsFunc(settings, isValidated) {
		return settings, nil
	}
	plan, err := setup.of(name, slices.DeleteFunc(slices.Clone(settings), isValidated)).plan(data)
	if err != nil {
		return nil, err
	}
	snap, err := plan.Train(ctx, setup.Hooks)
	if err != nil {
		return nil, err
	}
	info, _ := snap.Manifest.Model(name)
	settings = slices.Clone(settings)
	for i, setting := range settings {
		if isValidated(setting) {
			choice, made := info.Choices[strings.TrimPrefix(setting.Name, name+".")]
			if !made {
				return nil, fmt.Errorf("%s is not chosen on held-out rows, so it cannot be %q", setting.Name, validated)
			}
			settings[i].Value = strconv.FormatFloat(choice, 'f', -1, 64)
		}
	}
	return settings, nil
}

// meanCurve averages the folds' curves, as far as all of them go.
func meanCurve(folds [][]Figures) []Figures {
	var curve []Figures
	for step := 0; len(folds) > 0; step++ {
		var points []Figures
		for _, fold := range folds {
			if step == len(fold) {
				return curve
			}
			points = append(points, fold[step])
		}
		curve = append(curve, meanFigures(points))
	}
	return curve
}
