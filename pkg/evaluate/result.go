package evaluate

import (
	"math"
	"slices"
	"strings"

	"github.com/usher-rec/usher/pkg/measure"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// Result is an evaluation. Its figures pool the test rows of all folds.
type Result struct {
	About    string            // how the test rows were chosen
	Manifest snapshot.Manifest // of the first fold
	TestRows int
	Top      int
	// Predict and Recommend are the default models. Where folds chose differently, Name lists them all.
	Predict, Recommend Scored
	Models             []Scored
	Bands              []Band
	Comparisons        []Comparison
	MostListed         []Listed // by the first fold's default model
	VisitorRatings     int      // test ratings by users with no training rows
}

// Scored is a model's figures.
type Scored struct {
	Name    string
	Figures Figures
}

// Band holds the models' RMSE and NDCG for users with a like number of training rows.
type Band struct {
	Name   string // the range of counts, as in "5-19"
	Models []Scored
}

// Comparison is a paired test of two models: by each rating's squared error, or each user's NDCG.
type Comparison struct {
	Metric      Metric
	Model, Over string
	Gain        snapshot.Estimate
}

// Gain is how much better one model's RMSE or NDCG is than another's. Its Count is 0 if they were not
// compared.
func (r *Result) Gain(metric Metric, name, over string) snapshot.Estimate {
	for _, c := range r.Comparisons {
		switch {
		case c.Metric == metric && c.Model == name && c.Over == over:
			return c.Gain
		case c.Metric == metric && c.Model == over && c.Over == name:
			c.Gain.Value = -c.Gain.Value
			return c.Gain
		}
	}
	return snapshot.Estimate{}
}

// Listed is an item with the share of lists that hold it.
type Listed struct {
	ID, Title string
	Share     float64
}

// activity is a range of counts of training rows.
type activity struct {
	name        string
	least, most int32
}

func (a activity) holds(rows int32) bool { return rows >= a.least && rows <= a.most }

// returning are the users for whom a list can be personal. The main list figures are theirs.
func returning() activity { return activity{least: 1, most: math.MaxInt32} }

func bands() []activity {
	return []activity{
		{"0", 0, 0}, {"1-4", 1, 4}, {"5-19", 5, 19}, {"20-49", 20, 49}, {"50-199", 50, 199}, {"200+", 200, math.MaxInt32},
	}
}

func (p *pool) result() *Result {
	r := &Result{
		About: p.about, Manifest: p.manifest, TestRows: p.rows, Top: p.top, MostListed: p.mostListed,
		Predict: p.scored(&p.predict), Recommend: p.scored(&p.recommend),
	}
	for _, trained := range p.ratingActivity {
		if !returning().holds(trained) {
			r.VisitorRatings++
		}
	}
	// A model that the plan of some fold left out cannot be compared with the rest.
	complete := slices.DeleteFunc(slices.Clone(p.models), func(a *answers) bool { return len(a.names) < p.folds })
	for i, a := range complete {
		r.Models = append(r.Models, p.scored(a))
		for _, other := range complete[:i] {
			for _, metric := range []Metric{RMSE, NDCG} {
				if gain := p.gain(metric, a, other); gain.Count > 0 {
					r.Comparisons = append(r.Comparisons, Comparison{metric, a.names[0], other.names[0], gain})
				}
			}
		}
	}
	for _, users := range bands() {
		if band := p.band(users, complete); len(band.Models) > 0 {
			r.Bands = append(r.Bands, band)
		}
	}
	return r
}

func (p *pool) scored(a *answers) Scored {
	f := meanFigures(a.perFold)
	if ratings := p.ratings(a); len(ratings.Actual) > 0 {
		f.putErrors(ratings)
		f.put(Precision, a.confusion.Precision())
		f.put(Recall, a.confusion.Recall())
		f.put(F, a.confusion.F())
		f.put(FCallingAll, a.confusion.CallingAll().F())
		f.put(BaselineRMSE, p.ratings(p.model(model.Baseline)).RMSE())
	}
	for metric := range a.perJudge {
		f.put(metric, measure.Mean(p.perUser(a, metric, returning())))
	}
	f.put(RMSEGain, p.gain(RMSE, a, p.model(model.Baseline)))
	f.put(NDCGGain, p.gain(NDCG, a, p.model(model.Popular)))
	return Scored{strings.Join(slices.Compact(slices.Sorted(slices.Values(a.names))), ", "), f}
}

func (p *pool) band(users activity, models []*answers) Band {
	band := Band{Name: users.name}
	for _, a := range models {
		var within measure.Ratings
		for i, predicted := range p.ratings(a).Predicted {
			if users.holds(p.ratingActivity[i]) {
				within.Actual, within.Predicted = append(within.Actual, p.actual[i]), append(within.Predicted, predicted)
			}
		}
		f := Figures{}
		f.put(RMSE, within.RMSE())
		f.put(NDCG, measure.Mean(p.perUser(a, NDCG, users)))
		if len(f) > 0 {
			band.Models = append(band.Models, Scored{a.names[0], f})
		}
	}
	return band
}

// ratings is empty unless the model predicted every test rating.
func (p *pool) ratings(a *answers) measure.Ratings {
	if len(a.predicted) != len(p.actual) {
		return measure.Ratings{}
	}
	return measure.Ratings{Actual: p.actual, Predicted: a.predicted}
}

// perUser returns a list metric for each of some users, or nothing unless the model listed for every
// judge. A user's folds are averaged, since they are not independent samples.
func (p *pool) perUser(a *answers, metric Metric, users activity) []float64 {
	if len(a.perJudge[metric]) != len(p.judges) {
		return nil
	}
	sums, counts := make([]float64, len(p.judgeNumbers)), make([]float64, len(p.judgeNumbers))
	for j, judge := range p.judges {
		if users.holds(judge.activity) {
			sums[judge.number] += a.perJudge[metric][j]
			counts[judge.number]++
		}
	}
	var means []float64
	for user, count := range counts {
		if count > 0 {
			means = append(means, sums[user]/count)
		}
	}
	return means
}

// gain is how much better a is than reference, paired. The metric is RMSE, MAE or one of lists.
func (p *pool) gain(metric Metric, a, reference *answers) snapshot.Estimate {
	if !metric.IsError() {
		own, other := p.perUser(a, metric, returning()), p.perUser(reference, metric, returning())
		if len(own) != len(other) {
			return snapshot.Estimate{}
		}
		return measure.MeanGain(own, other)
	}
	own, other := p.ratings(a), p.ratings(reference)
	switch {
	case len(own.Actual) != len(other.Actual):
		return snapshot.Estimate{}
	case metric == MAE:
		return measure.MeanGain(other.AbsoluteErrors(), own.AbsoluteErrors())
	}
	return own.RMSEGain(other)
}
