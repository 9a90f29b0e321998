package measure

import (
	"context"
	"errors"
	"math"

	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// Ratings holds a model's predictions beside the truth, in the order of the held-out matrix.
type Ratings struct{ Actual, Predicted []float32 }

// Predict asks the named model for every held-out rating.
func Predict(ctx context.Context, e *engine.Engine, name string, held *dataset.Dataset) (Ratings, error) {
	r := Ratings{Actual: held.Ratings.Value, Predicted: make([]float32, held.Ratings.Len())}
	failures := parallel.Map(held.Users.Len(), 64, func(lo, hi int) error {
		var ids []string
		for user := lo; user < hi && ctx.Err() == nil; user++ {
			ids = ids[:0]
			for _, item := range held.Ratings.Row(user).Index {
				ids = append(ids, held.Items.At(item))
			}
			if len(ids) == 0 {
				continue
			}
			answer, err := e.Predict(engine.Subject{UserID: held.Users.At(int32(user)), Model: name}, ids)
			if err != nil {
				return err
			}
			for j, prediction := range answer.Ratings {
				r.Predicted[held.Ratings.Starts[user]+int64(j)] = prediction.Rating
			}
		}
		return nil
	})
	return r, errors.Join(firstError(failures), ctx.Err())
}

func firstError(failures []error) error {
	for _, err := range failures {
		if err != nil {
			return err
		}
	}
	return nil
}

func (r Ratings) losses(loss func(miss float64) float64) []float64 {
	losses := make([]float64, len(r.Actual))
	for i := range losses {
		losses[i] = loss(float64(r.Predicted[i]) - float64(r.Actual[i]))
	}
	return losses
}

// SquaredErrors returns each rating's squared error.
func (r Ratings) SquaredErrors() []float64 {
	return r.losses(func(miss float64) float64 { return miss * miss })
}

// AbsoluteErrors returns each rating's absolute error.
func (r Ratings) AbsoluteErrors() []float64 { return r.losses(math.Abs) }

// MAE is the mean absolute error.
func (r Ratings) MAE() snapshot.Estimate { return Mean(r.AbsoluteErrors()) }

// RMSE is the root mean squared error. Its standard error comes by the delta method.
func (r Ratings) RMSE() snapshot.Estimate {
	estimate := Mean(r.SquaredErrors())
	if estimate.Value = math.Sqrt(estimate.Value); estimate.Value > 0 {
		estimate.StdErr /= 2 * estimate.Value
	}
	return estimate
}

// RMSEGain is the reference's RMSE less this one's, on the same ratings.
func (r Ratings) RMSEGain(reference Ratings) snapshot.Estimate {
	// a − b = (a² − b²) / (a + b), and a² − b² is a mean of paired differences.
	gain := MeanGain(reference.SquaredErrors(), r.SquaredErrors())
	if sum := reference.RMSE().Value + r.RMSE().Value; sum > 0 {
		gain.Value, gain.StdErr = gain.Value/sum, gain.StdErr/sum
	}
	return gain
}

// Pearson is the correlation of predictions with the truth. Its Count is 0 if either is constant.
func (r Ratings) Pearson() snapshot.Estimate {
	mean := func(values []float32) (sum float64) {
		for _, v := range values {
			sum += float64(v)
		}
		return sum / float64(len(values))
	}
	return r.cosineAbout(mean(r.Actual), mean(r.Predicted))
}

// Cosine is the cosine of the angle between the predictions and the truth. Its Count is 0 if either
// is all zeros.
func (r Ratings) Cosine() snapshot.Estimate { return r.cosineAbout(0, 0) }

// cosineAbout takes its standard error from each pair's influence on the result.
func (r Ratings) cosineAbout(actualCentre, predictedCentre float64) snapshot.Estimate {
	pair := func(i int) (x, y float64) {
		return float64(r.Actual[i]) - actualCentre, float64(r.Predicted[i]) - predictedCentre
	}
	var xx, xy, yy float64
	for i := range r.Actual {
		x, y := pair(i)
		xx, xy, yy = xx+x*x, xy+x*y, yy+y*y
	}
	if xx == 0 || yy == 0 {
		return snapshot.Estimate{}
	}
	norms, n := math.Sqrt(xx*yy), float64(len(r.Actual))
	cosine, influence := xy/norms, make([]float64, len(r.Actual))
	for i := range influence {
		x, y := pair(i)
		influence[i] = cosine + n*(x*y/norms-cosine*(x*x/xx+y*y/yy)/2)
	}
	return Mean(influence)
}
