package evaluate

import (
	"github.com/usher-rec/usher/pkg/measure"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// Metric names a figure, as it is written in JSON and on the command line.
type Metric string

// Metrics of predicted ratings. Precision, Recall and F ask whether a like was predicted to be one.
const (
	RMSE         Metric = "rmse"
	MSE          Metric = "mse"
	MAE          Metric = "mae"
	Pearson      Metric = "pearson"
	Cosine       Metric = "cosine"
	Precision    Metric = "precision"
	Recall       Metric = "recall"
	F            Metric = "f"
	FCallingAll  Metric = "f_calling_all" // the F of predicting a like every time
	RMSEGain     Metric = "rmse_gain"     // baseline's RMSE less the model's
	BaselineRMSE Metric = "baseline_rmse"
	KnownRMSE    Metric = "known_rmse" // on the training rows
)

// Metrics of top-N lists.
const (
	NDCG          Metric = "ndcg"
	ListPrecision Metric = "precision_at_n"
	ListRecall    Metric = "recall_at_n"
	MAP           Metric = "map"
	HitRate       Metric = "hit_rate"
	Coverage      Metric = "coverage"
	Novelty       Metric = "novelty"
	NDCGGain      Metric = "ndcg_gain" // the model's NDCG less popular's
)

// Metrics of cost. A fit's time leaves out the models that it builds on, and is a mean over folds.
const (
	FitSeconds    Metric = "fit_seconds"
	FitCPUSeconds Metric = "fit_cpu_seconds"
	GFLOPs        Metric = "gflops"
	PredictMicros Metric = "predict_us" // CPU time for one rating, each user's asked for in one call
	ListMicros    Metric = "list_us"    // CPU time for one list
)

// Metrics that only studies report.
const (
	Step           Metric = "step" // the epoch or round
	SummaryColumns Metric = "summary_columns"
	SummaryCells   Metric = "summary_cells"
	SummaryDensity Metric = "summary_density"
	Rank           Metric = "fitted_rank"
)

// IsError reports whether the metric is the RMSE or the MAE, of which less is better.
func (m Metric) IsError() bool { return m == RMSE || m == MAE }

// partRMSE is the RMSE of one network of an ensemble.
func partRMSE(part string) Metric { return RMSE + "_" + Metric(part) }

// Figures holds the metrics that apply to something and could be measured.
type Figures map[Metric]snapshot.Estimate

func (f Figures) put(metric Metric, e snapshot.Estimate) {
	if e.Count > 0 {
		f[metric] = e
	}
}

// putExact records a figure that has no interval.
func (f Figures) putExact(metric Metric, value float64) {
	f[metric] = snapshot.Estimate{Value: value, Count: 1}
}

// putErrors records how far predictions are from the truth.
func (f Figures) putErrors(r measure.Ratings) {
	f.put(RMSE, r.RMSE())
	f.put(MSE, measure.Mean(r.SquaredErrors()))
	f.put(MAE, r.MAE())
	f.put(Pearson, r.Pearson())
	f.put(Cosine, r.Cosine())
}

// meanFigures averages the values of the figures that several folds share.
func meanFigures(folds []Figures) Figures {
	values, means := map[Metric][]float64{}, Figures{}
	for _, fold := range folds {
		for metric, e := range fold {
			values[metric] = append(values[metric], e.Value)
		}
	}
	for metric, all := range values {
		means.putExact(metric, measure.Mean(all).Value)
	}
	return means
}
