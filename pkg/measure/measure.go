// Package measure turns an engine and held-out rows into figures. The rows are matched to the
// engine's snapshot by id, so they may come from any file.
package measure

import (
	"math"

	"gonum.org/v1/gonum/stat"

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
