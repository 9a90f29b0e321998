package telemetry

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/service"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// answers counts what replies held. A model's name in a reply is the snapshot's, never the caller's.
type answers struct {
	total    *prometheus.CounterVec
	bySource sync.Map // answerKey → []prometheus.Counter, indexed by source

	measured, skipped, squared, absolute *prometheus.CounterVec
}

type answerKey struct{ method, model string }

func (a *answers) register(with promauto.Factory) {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	a.total = counter("usher_answers_total", "Predictions and listed items, by where they came from.",
		"method", "model", "source")
	a.measured = counter("usher_live_ratings_total", "Real ratings that MeasureError compared with predictions.", "model")
	a.skipped = counter("usher_live_skipped_total", "Real ratings that MeasureError skipped as trained on.", "model")
	a.squared = counter("usher_live_squared_error_total", "Sum of the squared errors that MeasureError found.", "model")
	a.absolute = counter("usher_live_absolute_error_total", "Sum of the absolute errors that MeasureError found.", "model")
}

// Expect starts the series of a snapshot's default models at zero.
func (a *answers) Expect(defaults snapshot.Defaults) {
	a.counters("Recommend", defaults.Recommend)
	if defaults.Predict != "" {
		a.counters("Predict", defaults.Predict)
		a.countErrors(&usherv1.MeasureErrorResponse{Model: defaults.Predict})
	}
}

// CountAnswers records a reply of any RPC.
func (a *answers) CountAnswers(reply any) {
	switch r := reply.(type) {
	case *usherv1.PredictResponse:
		countSources(a.counters("Predict", r.GetModel()), r.GetPredictions())
	case *usherv1.RecommendResponse:
		countSources(a.counters("Recommend", r.GetModel()), r.GetItems())
	case *usherv1.SimilarItemsResponse:
		countSources(a.counters("SimilarItems", r.GetModel()), r.GetItems())
	case *usherv1.MeasureErrorResponse:
		a.countErrors(r)
	}
}

func (a *answers) counters(method, model string) []prometheus.Counter {
	if known, ok := a.bySource.Load(answerKey{method, model}); ok {
		return known.([]prometheus.Counter)
	}
	names := service.SourceNames()
	counters := make([]prometheus.Counter, len(names))
	for source := usherv1.Source_SOURCE_PERSONALISED; int(source) < len(names); source++ {
		counters[source] = a.total.WithLabelValues(method, model, names[source])
	}
	a.bySource.Store(answerKey{method, model}, counters)
	return counters
}

// countSources adds each run of one source at once.
func countSources[Answer interface{ GetSource() usherv1.Source }](counters []prometheus.Counter, list []Answer) {
	start := 0
	for i, answer := range list {
		if source := answer.GetSource(); i+1 == len(list) || list[i+1].GetSource() != source {
			counters[source].Add(float64(i + 1 - start))
			start = i + 1
		}
	}
}

func (a *answers) countErrors(r *usherv1.MeasureErrorResponse) {
	model, count := r.GetModel(), float64(r.GetCount())
	a.measured.WithLabelValues(model).Add(count)
	a.skipped.WithLabelValues(model).Add(float64(r.GetSkippedCount()))
	a.squared.WithLabelValues(model).Add(r.GetRmse() * r.GetRmse() * count)
	a.absolute.WithLabelValues(model).Add(r.GetMae() * count)
}
