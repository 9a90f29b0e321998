package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/usher-rec/usher/pkg/evaluate"
	"github.com/usher-rec/usher/pkg/measure"
	"github.com/usher-rec/usher/pkg/model"
)

// longTable is the most rows that may stand between a reader and the plots.
const longTable = 12

// Tuning lays out a search.
func Tuning(t *evaluate.Tuned) *Page {
	metric, best := metricColumn(t.Metric, t.Top), t.Trials[t.Best]
	p := &Page{Title: "Tuning " + t.Model, Facts: []string{
		describeData("The data is", t.Data),
		fmt.Sprintf("Test rows were set aside first. Of the rest, the trials were scored on %s.", t.About),
		"The best trial: " + cmp.Or(best.Point.String(), "the starting options") + ".",
		intervalsFact,
	}}
	h := headline("On test rows that played no part in the search", "The best trial", "the start",
		metric, t.After.Figures[t.Metric], t.After.Gain)
	if t.Best == 0 {
		h.Claim = "No trial beat the starting options"
	}
	p.Headlines = []Headline{h}

	factors := t.Points[len(t.Points)-1]
	order := slices.Clone(t.Trials)
	slices.SortStableFunc(order, func(a, b evaluate.Trial) int { return cmp.Compare(b.Gain.Value, a.Gain.Value) })
	table := func(s Section, trials ...evaluate.Trial) Section {
		return trialsSection(s, factors, trials, t.Top, "Gain over the start", t.Metric, evaluate.FitSeconds)
	}
	trials := table(Section{Name: "trials", Title: "Trials, on the validation rows", Note: "Best first."}, order...)
	trials.PlotsFirst = len(order) > longTable
	for _, factor := range factors {
		f := figure{title: metric.Title + " by " + factor.Name, x: factor.Name, y: metric.Title}
		dots := series{name: "trials", points: f.place(t.Trials[1:], factor.Name, t.Metric)}
		f.series, f.level = []series{dots}, &level{"start", t.Trials[0].Figures[t.Metric].Value}
		trials.plots = append(trials.plots, f)
	}
	finalists := []evaluate.Trial{t.Before}
	if t.Best > 0 {
		finalists = append(finalists, t.After)
	}
	p.add(trials, table(Section{Name: "test", Title: "The start and the best trial, on the test rows"}, finalists...))
	return p
}

// Study lays out a study.
func Study(s *evaluate.Studied) *Page {
	p := &Page{Title: s.Title, Facts: []string{s.About, describeData("The data is", s.Data)}}
	if s.Split != "" {
		p.Facts = append(p.Facts, "Tested on "+s.Split+".")
	}
	if len(s.Fixed) > 0 {
		p.Facts = append(p.Facts, "Fixed options: "+evaluate.Point(s.Fixed).String()+".")
	}
	p.Facts = append(p.Facts, intervalsFact)
	factors := s.Trials[0].Point
	trials := trialsSection(Section{
		Name: "trials", Title: "Trials", PlotsFirst: len(s.Trials) > longTable,
		Note: "The table's figures are on the test rows, after the last epoch or round. A gain in RMSE is paired rating by rating.",
	}, factors, s.Trials, 0, fmt.Sprintf("Gain over %s=%s", s.Reference.Name, s.Reference.Value), s.Columns...)
	for _, chart := range s.Charts {
		for _, panel := range groups(s.Trials, func(t evaluate.Trial) string { return panelName(s, chart, t) }) {
			trials.plots = append(trials.plots, chartFigure(chart, panel))
		}
	}
	var steps []evaluate.Trial
	for _, trial := range s.Trials {
		for _, figures := range trial.Curve {
			steps = append(steps, evaluate.Trial{Point: trial.Point, Figures: figures})
		}
	}
	p.add(trials, trialsSection(Section{Name: "curves", Title: "By epoch or round", Detail: true},
		factors, steps, 0, "", append([]evaluate.Metric{evaluate.Step}, s.Columns...)...))
	return p
}

// trialsSection fills a section with a row for each trial: its settings, its metrics and, under a title
// other than "", its gain.
func trialsSection(
	s Section, factors evaluate.Point, trials []evaluate.Trial, top int, gain string, metrics ...evaluate.Metric,
) Section {
	for _, factor := range factors {
		s.Columns = append(s.Columns, textColumn(factor.Name, factor.Name))
	}
	var figures []evaluate.Figures
	for _, trial := range trials {
		var row []Cell
		for _, factor := range factors {
			row = append(row, text(cmp.Or(trial.Point.Get(factor.Name), "(start)")))
		}
		s.Rows, figures = append(s.Rows, row), append(figures, trial.Figures)
	}
	// The gain stands beside the metric that it is in.
	split := slices.IndexFunc(metrics, func(m evaluate.Metric) bool { return m != evaluate.Rank }) + 1
	s.addMetrics(figures, top, metrics[:split]...)
	if gain != "" {
		s.Columns = append(s.Columns, gainColumn(gain), pColumn())
		for i, trial := range trials {
			s.Rows[i] = append(s.Rows[i], estimate(trial.Gain), number(measure.PValue(trial.Gain)))
		}
	}
	s.addMetrics(figures, top, metrics[split:]...)
	return s
}

type group struct {
	name   string
	trials []evaluate.Trial
}

// groups gathers trials by a name, in the order in which the names first appear.
func groups(trials []evaluate.Trial, nameOf func(evaluate.Trial) string) []group {
	var all []group
	for _, trial := range trials {
		name := nameOf(trial)
		at := slices.IndexFunc(all, func(g group) bool { return g.name == name })
		if at < 0 {
			at, all = len(all), append(all, group{name: name})
		}
		all[at].trials = append(all[at].trials, trial)
	}
	return all
}

// panelName lists a trial's settings of the factors that vary and that the chart does not show.
func panelName(s *evaluate.Studied, chart evaluate.Chart, trial evaluate.Trial) string {
	var rest evaluate.Point
	for i, setting := range trial.Point {
		if len(s.Grid[i].Values) > 1 && setting.Name != chart.X && setting.Name != chart.Series {
			rest = append(rest, setting)
		}
	}
	return rest.String()
}

func chartFigure(chart evaluate.Chart, panel group) figure {
	y := chart.Y[len(chart.Y)-1]
	f := figure{x: axisTitle(chart.X), y: metricColumn(y, 0).Title, joined: chart.Series != ""}
	byFactor := panel.trials[0].Point.Get(chart.X) != ""
	if !byFactor {
		f.x = metricColumn(evaluate.Metric(chart.X), 0).Title
	}
	f.title = f.y + "; " + panel.name
	if panel.name == "" {
		f.title = f.y + " against " + f.x
	}
	if chart.Series == "" {
		for _, metric := range chart.Y {
			name := strings.TrimPrefix(metricColumn(metric, 0).Title, f.y+" of ")
			if metric == y {
				name = "together"
			}
			f.series = append(f.series, series{name, f.place(panel.trials, chart.X, metric)})
		}
		return f
	}
	f.legend = chart.Series
	lines := groups(panel.trials, func(t evaluate.Trial) string { return t.Point.Get(chart.Series) })
	for _, g := range lines {
		line := series{name: g.name}
		if byFactor {
			line.points = f.place(g.trials, chart.X, y)
		} else {
			for _, step := range g.trials[0].Curve {
				line.points = append(line.points, point{step[evaluate.Metric(chart.X)].Value, estimate(step[y])})
			}
		}
		f.series = append(f.series, line)
	}
	if name, metric := yardstick(y); name != "" && byFactor {
		f.series = append(f.series, series{name, f.place(lines[0].trials, chart.X, metric)})
	} else if name != "" {
		f.level = &level{name, panel.trials[0].Figures[metric].Value}
	}
	return f
}

// yardstick returns what a trivial method scores on a metric, if a plot of it needs that beside it.
func yardstick(of evaluate.Metric) (name string, metric evaluate.Metric) {
	switch of {
	case evaluate.RMSE:
		return model.Baseline, evaluate.BaselineRMSE
	case evaluate.F:
		return "calling all", evaluate.FCallingAll
	default:
		return "", ""
	}
}

func axisTitle(factor string) string {
	return cmp.Or(map[string]string{
		"train_share": "Training share (%)", "sparsity": "Blanked cells (%)", "factors": "Factors",
		"batch": "Batch size", "optimizer": "Optimiser",
	}[factor], factor)
}

// place returns a point for each trial, at its value of a factor. If any value is not a number, all
// become categories of the figure.
func (f *figure) place(trials []evaluate.Trial, factor string, y evaluate.Metric) []point {
	points, numeric := make([]point, len(trials)), true
	for i, trial := range trials {
		x, err := strconv.ParseFloat(trial.Point.Get(factor), 64)
		points[i], numeric = point{x, estimate(trial.Figures[y])}, numeric && err == nil
	}
	if !numeric {
		for i, trial := range trials {
			value := trial.Point.Get(factor)
			if !slices.Contains(f.categories, value) {
				f.categories = append(f.categories, value)
			}
			points[i].x = float64(slices.Index(f.categories, value))
		}
	}
	slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(a.x, b.x) })
	return points
}
