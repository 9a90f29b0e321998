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

// MAE is the mean absolute error.
func (r Ratings) MAE() snapshot.Estimate { return Mean(r.losses(math.Abs)) }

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
