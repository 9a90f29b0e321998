// Package measure turns an engine and held-out rows into figures. The rows are matched to the
// engine's snapshot by id, so they may come from any file.
package measure

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/usher-rec/usher/pkg/snapshot"
)

// Mean estimates the mean of what samples were drawn from.
func Mean(samples []float64) snapshot.Estimate {
	switch len(samples) {
	case 0:
		return snapshot.Estimate{}
	case 1:
		return snapshot.Estimate{Value: samples[0], Count: 1}
	}
	mean, deviation := stat.MeanStdDev(samples, nil)
	return snapshot.Estimate{Value: mean, StdErr: deviation / math.Sqrt(float64(len(samples))), Count: len(samples)}
}

// MeanGain estimates the mean of samples less that of reference, paired one to one.
func MeanGain(samples, reference []float64) snapshot.Estimate {
	gains := make([]float64, len(samples))
	for i := range gains {
		gains[i] = samples[i] - reference[i]
	}
	return Mean(gains)
}

func student(e snapshot.Estimate) distuv.StudentsT {
	return distuv.StudentsT{Sigma: 1, Nu: float64(e.Count - 1)}
}

// Margin is half the width of an estimate's 95% confidence interval, by Student's t. It is NaN for
// fewer than two samples.
func Margin(e snapshot.Estimate) float64 {
	if e.Count < 2 {
		return math.NaN()
	}
	return student(e).Quantile(0.975) * e.StdErr
}

// PValue is the two-sided t-test of an estimate against zero: of a gain, the paired t-test. It is NaN
// for fewer than two samples.
func PValue(e snapshot.Estimate) float64 {
	switch {
	case e.Count < 2:
		return math.NaN()
	case e.Value == 0:
		return 1
	}
	return 2 * student(e).CDF(-math.Abs(e.Value/e.StdErr))
}
