package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/usher-rec/usher/pkg/evaluate"
	"github.com/usher-rec/usher/pkg/measure"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// Evaluation lays out an evaluation. Newest is the defaults' result on a split by time, or nil.
func Evaluation(r, newest *evaluate.Result) *Page {
	p := &Page{Title: "Evaluation", Facts: []string{
		describeData("Trained on", r.Manifest.Data), fmt.Sprintf("Tested on %s rows: %s.", count(r.TestRows), r.About),
	}}
	p.addVisitors(r)
	defaults := Section{Name: "defaults", Title: "The default models", Detail: true, Columns: []Column{
		textColumn("rows", "Rows"), textColumn("model", "Model"), textColumn("metric", "Metric"),
		{Name: "value", Title: "Value", Interval: true, digits: 4}, textColumn("over", "Over"), gainColumn("Gain"), pColumn(),
		{Name: "n", Title: "Ratings or users"},
	}}
	p.addDefaults(&defaults, "test", r)
	if newest != nil {
		p.addDefaults(&defaults, "newest", newest)
		p.Facts = append(p.Facts, fmt.Sprintf("For the newest rows, the defaults were chosen and fitted again, and tested on "+
			"%s rows: %s. That is nearer to nightly use, which other splits flatter.", count(newest.TestRows), newest.About))
		p.addVisitors(newest)
	}
	p.Facts = append(p.Facts, intervalsFact)
	p.add(
		ratingsSection(r), listsSection(r),
		activitySection(r, evaluate.RMSE, model.Baseline), activitySection(r, evaluate.NDCG, model.Popular),
		likesSection(r), timeSection(r),
		comparisonsSection(r), defaults, mostListedSection(r), leftOutSection(r),
	)
	return p
}

// Training lays out the figures that a snapshot's models got on the rows held out in training.
func Training(m *snapshot.Manifest) *Page {
	r := &evaluate.Result{Manifest: *m, Top: evaluate.DefaultTop}
	for _, info := range m.Models {
		scored := evaluate.Scored{Name: info.Name, Figures: evaluate.Figures{
			evaluate.RMSE: info.Figures.RMSE, evaluate.MAE: info.Figures.MAE, evaluate.RMSEGain: info.Figures.RMSEGain,
			evaluate.NDCG: info.Figures.NDCG, evaluate.NDCGGain: info.Figures.NDCGGain,
			evaluate.FitSeconds: {Value: info.Seconds, Count: 1},
		}}
		r.Models = append(r.Models, scored)
		if info.Name == m.Defaults.Predict {
			r.Predict = scored
		}
		if info.Name == m.Defaults.Recommend {
			r.Recommend = scored
		}
	}
	p := &Page{Title: "Snapshot " + m.ID, Facts: []string{
		describeData("Trained on", m.Data),
		"The figures come from a first fit, on random rows that played no part in fitting or choosing anything. " +
			"For figures on the newest rows, run usher evaluate.",
		intervalsFact,
	}}
	p.addDefaults(new(Section), "held-out", r)
	p.add(ratingsSection(r), listsSection(r), timeSection(r), leftOutSection(r))
	return p
}

// addVisitors counts the test ratings on which no model can gain, since all answer them alike.
func (p *Page) addVisitors(r *evaluate.Result) {
	if r.VisitorRatings > 0 {
		p.Facts = append(p.Facts, fmt.Sprintf("Users with no training rows gave %s of those ratings, which every model "+
			"answers as baseline does.", count(r.VisitorRatings)))
	}
}

// addDefaults states the default models' gains on some rows, as headlines and in a table.
func (p *Page) addDefaults(table *Section, rows string, r *evaluate.Result) {
	for _, call := range []struct {
		label, reference string
		scored           evaluate.Scored
		metric, gain     evaluate.Metric
	}{
		{"Predicted ratings", model.Baseline, r.Predict, evaluate.RMSE, evaluate.RMSEGain},
		{"Recommendations", model.Popular, r.Recommend, evaluate.NDCG, evaluate.NDCGGain},
	} {
		own, gain := call.scored.Figures[call.metric], call.scored.Figures[call.gain]
		if gain.Count == 0 {
			continue
		}
		label := fmt.Sprintf("%s by default, on the %s rows", call.label, rows)
		p.Headlines = append(p.Headlines, headline(label, call.scored.Name, call.reference, metricColumn(call.metric, r.Top), own, gain))
		table.Rows = append(table.Rows, []Cell{
			text(rows), text(call.scored.Name), text(string(call.metric)), estimate(own),
			text(call.reference), estimate(gain), number(measure.PValue(gain)), number(float64(gain.Count)),
		})
	}
}

// ranked returns the models that have a metric, best first.
func ranked(models []evaluate.Scored, metric evaluate.Metric) []evaluate.Scored {
	models = slices.DeleteFunc(slices.Clone(models), func(m evaluate.Scored) bool { return m.Figures[metric].Count == 0 })
	slices.SortStableFunc(models, func(a, b evaluate.Scored) int {
		if !metric.IsError() {
			a, b = b, a
		}
		return cmp.Compare(a.Figures[metric].Value, b.Figures[metric].Value)
	})
	return models
}

// byModel fills a section with a row for each model that has the first metric.
func byModel(s Section, r *evaluate.Result, metrics ...evaluate.Metric) Section {
	s.Columns = []Column{textColumn("model", "Model")}
	var figures []evaluate.Figures
	for _, m := range ranked(r.Models, metrics[0]) {
		s.Rows, figures = append(s.Rows, []Cell{text(m.Name)}), append(figures, m.Figures)
	}
	s.addMetrics(figures, r.Top, metrics...)
	if slices.ContainsFunc(r.Comparisons, func(c evaluate.Comparison) bool { return c.Metric == metrics[0] }) {
		lead := pColumn()
		lead.Name, lead.Title = "p_over_next", "p, over the next"
		s.Columns = append(s.Columns, lead)
		for i, row := range s.Rows {
			next := s.Rows[min(i+1, len(s.Rows)-1)]
			s.Rows[i] = append(row, number(measure.PValue(r.Gain(metrics[0], row[0].Text, next[0].Text))))
		}
	}
	return s
}

// modelFigure plots a metric of each model, best first.
func modelFigure(title string, r *evaluate.Result, metric evaluate.Metric) figure {
	f, dots := figure{title: title, x: "Model", y: metricColumn(metric, r.Top).Title}, series{}
	for i, m := range ranked(r.Models, metric) {
		f.categories, dots.points = append(f.categories, m.Name), append(dots.points, point{float64(i), estimate(m.Figures[metric])})
	}
	f.series = []series{dots}
	return f
}

// tradeOff plots one metric against another, with a marker for each model.
func tradeOff(title string, r *evaluate.Result, x, y evaluate.Metric) figure {
	f := figure{title: title, x: metricColumn(x, r.Top).Title, y: metricColumn(y, r.Top).Title}
	for _, m := range ranked(r.Models, y) {
		if at := m.Figures[x]; at.Count > 0 {
			f.series = append(f.series, series{m.Name, []point{{at.Value, number(m.Figures[y].Value)}}})
		}
	}
	return f
}

func ratingsSection(r *evaluate.Result) Section {
	return byModel(Section{
		Name: "ratings", Title: "Predicted ratings",
		Note: "Best first; lower errors are better. A gain is paired rating by rating, so its interval is the one to judge by.",
		plots: []figure{
			modelFigure("Gain over baseline (higher is better)", r, evaluate.RMSEGain),
			tradeOff("Error against the time to predict", r, evaluate.PredictMicros, evaluate.RMSE),
		},
	}, r, evaluate.RMSE, evaluate.RMSEGain, evaluate.MSE, evaluate.MAE, evaluate.Pearson, evaluate.Cosine)
}

func listsSection(r *evaluate.Result) Section {
	return byModel(Section{
		Name: "lists", Title: fmt.Sprintf("Top-%d lists", r.Top),
		Note: fmt.Sprintf("Best first; higher is better. Lists are drawn from the whole catalogue, for %s users who have "+
			"training rows and a held-out like.", count(r.Recommend.Figures[evaluate.NDCG].Count)),
		plots: []figure{
			modelFigure("Gain over popular (higher is better)", r, evaluate.NDCGGain),
			tradeOff("Accuracy against the share of items that get listed", r, evaluate.Coverage, evaluate.NDCG),
		},
	}, r, evaluate.NDCG, evaluate.NDCGGain, evaluate.ListPrecision, evaluate.ListRecall, evaluate.MAP, evaluate.HitRate,
		evaluate.Coverage, evaluate.Novelty)
}

func likesSection(r *evaluate.Result) Section {
	return byModel(Section{
		Name: "likes", Title: "Telling likes from the rest",
		Note: "A like is predicted when the predicted rating reaches the like threshold. The last column is the F " +
			"of calling every rating a like, which takes no model.",
	}, r, evaluate.F, evaluate.Precision, evaluate.Recall, evaluate.FCallingAll)
}

func timeSection(r *evaluate.Result) Section {
	return byModel(Section{
		Name: "time", Title: "Time", Note: "A model's time to fit leaves out the models that it builds on.",
	}, r, evaluate.FitSeconds, evaluate.FitCPUSeconds, evaluate.PredictMicros, evaluate.ListMicros)
}

// activitySection has a row for each model, and a column for each band of users.
func activitySection(r *evaluate.Result, metric evaluate.Metric, reference string) Section {
	const (
		plotted = 3
		fewest  = 10 // samples behind a point: with fewer, its interval would set the scale
	)
	y, order := metricColumn(metric, r.Top).Title, ranked(r.Models, metric)
	bands := slices.DeleteFunc(slices.Clone(r.Bands), func(b evaluate.Band) bool { return len(ranked(b.Models, metric)) == 0 })
	s := Section{
		Name: string(metric) + "_by_activity", Title: y + " by how active the user is", Columns: []Column{textColumn("model", "Model")},
		Note: "By the number of the user's training rows; with none, the answer is a fallback. The plot shows the three " +
			"best models and " + reference + ".",
	}
	f := figure{title: y + " by activity", x: "The user's training rows", y: y, joined: true}
	for _, band := range bands {
		title := fmt.Sprintf("%s rows (n = %s)", band.Name, count(ranked(band.Models, metric)[0].Figures[metric].Count))
		s.Columns = append(s.Columns, Column{Name: "rows_" + band.Name, Title: title, Interval: true, digits: 4})
		f.categories = append(f.categories, band.Name)
	}
	for place, m := range order {
		row, line := []Cell{text(m.Name)}, series{name: m.Name}
		for i, band := range bands {
			var within snapshot.Estimate
			if at := slices.IndexFunc(band.Models, func(in evaluate.Scored) bool { return in.Name == m.Name }); at >= 0 {
				within = band.Models[at].Figures[metric]
			}
			if row = append(row, estimate(within)); within.Count >= fewest {
				line.points = append(line.points, point{float64(i), estimate(within)})
			}
		}
		if s.Rows = append(s.Rows, row); place < plotted || m.Name == reference {
			f.series = append(f.series, line)
		}
	}
	s.plots = []figure{f}
	return s
}

func comparisonsSection(r *evaluate.Result) Section {
	s := Section{
		Name: "comparisons", Title: "Paired t-tests", Detail: true,
		Note: "Over each rating's squared error, or each user's NDCG. The p-values are not corrected for their number: " +
			"of twenty pairs of equal models, expect one below 0.05.",
		Columns: []Column{
			textColumn("metric", "Metric"), textColumn("model", "Model"), textColumn("over", "Over"), gainColumn("Gain"), pColumn(),
		},
	}
	for _, metric := range []evaluate.Metric{evaluate.RMSE, evaluate.NDCG} {
		order := ranked(r.Models, metric)
		for i, better := range order {
			for _, worse := range order[i+1:] {
				gain := r.Gain(metric, better.Name, worse.Name)
				s.Rows = append(s.Rows, []Cell{
					text(string(metric)), text(better.Name), text(worse.Name), estimate(gain), number(measure.PValue(gain)),
				})
			}
		}
	}
	return s
}

func mostListedSection(r *evaluate.Result) Section {
	s := Section{
		Name: "most_listed", Title: "What the default model lists most", Detail: true,
		Columns: []Column{textColumn("item", "Item"), textColumn("title", "Title"), {Name: "share", Title: "Share of lists", digits: 3}},
	}
	for _, item := range r.MostListed {
		s.Rows = append(s.Rows, []Cell{text(item.ID), text(item.Title), number(item.Share)})
	}
	return s
}

func leftOutSection(r *evaluate.Result) Section {
	s := Section{Name: "left_out", Title: "Models left out", Columns: []Column{textColumn("model", "Model"), textColumn("reason", "Why")}}
	for _, name := range slices.Sorted(maps.Keys(r.Manifest.LeftOut)) {
		s.Rows = append(s.Rows, []Cell{text(name), text(r.Manifest.LeftOut[name])})
	}
	return s
}
