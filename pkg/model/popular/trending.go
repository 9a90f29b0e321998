package popular

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// TrendingSpec describes the model to the catalog.
func TrendingSpec() model.Spec {
	return model.Spec{
		Name: model.Trending, Summary: "the items that are popular and well liked of late",
		Kind: model.Ranking, FoldsIn: true,
		New: func() model.Trainer { return &TrendingOptions{} },
	}
}

// TrendingOptions are the settings of the trending model.
type TrendingOptions struct {
	HalfLifeDays float64 `json:"half_life_days" help:"Days in which a like loses half its weight; 0 is a tenth of the data's time span."`
}

// Plan implements model.Trainer.
func (o *TrendingOptions) Plan(budget model.Budget) error {
	if !(o.HalfLifeDays >= 0) {
		return errors.New("half_life_days cannot be negative")
	}
	if !budget.Data.HasTimes() {
		return model.LeftOut("there are no timestamps")
	}
	return nil
}

const (
	secondsPerDay    = 24 * 60 * 60
	halfLivesPerSpan = 10
	// leastWeight is what the oldest rows, and those with no time, still count for.
	leastWeight = 1.0 / (1 << 20)
	// imaginedRatings, half of them likes, temper the share of likes of an item with few ratings.
	imaginedRatings = 2
)

// Fit implements model.Trainer. An item scores its faded likes, times their share of its faded rows.
func (o *TrendingOptions) Fit(ctx context.Context, job model.Job) (model.Model, model.Choices, error) {
	data := job.Data
	first, last := timeSpan(data)
	halfLife := o.HalfLifeDays * secondsPerDay
	if halfLife == 0 {
		halfLife = max((last-first)/halfLivesPerSpan, 1)
	}
	likes, dislikes := make([]float64, data.FittedItems()), make([]float64, data.FittedItems())
	weight := func(e dataset.Entry) float64 {
		return max(math.Exp2(min(float64(e.Time)-last, 0)/halfLife), leastWeight)
	}
	for e := range data.Likes {
		likes[e.Item] += weight(e)
	}
	for e := range data.Ratings.Entries {
		if e.Value < data.Relevant {
			dislikes[e.Item] += weight(e)
		}
	}
	for item, liked := range likes {
		likes[item] *= (liked + imaginedRatings/2) / (liked + dislikes[item] + imaginedRatings)
	}
	job.Progress(1, 1)
	return sameForAll(data, likes), model.Choices{"half_life_days": halfLife / secondsPerDay}, ctx.Err()
}

// timeSpan returns the times of the first and last rows, leaving out a hundredth at each end so that
// a few wrong clocks cannot stretch it. It reads an even sample of large data.
func timeSpan(data *dataset.Dataset) (first, last float64) {
	const sampleSize = 1 << 16
	var sample []int64
	stride := data.Len()/sampleSize + 1
	for _, times := range [][]int64{data.Ratings.Time, data.Events.Time} {
		for at := 0; at < len(times); at += stride {
			if times[at] != dataset.NoTime {
				sample = append(sample, times[at])
			}
		}
	}
	if len(sample) == 0 {
		return 0, 0
	}
	slices.Sort(sample)
	margin := len(sample) / 100
	return float64(sample[margin]), float64(sample[len(sample)-1-margin])
}
