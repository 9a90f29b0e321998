package blend

import (
	"context"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/cooccur"
)

const (
	// picked is added to every surprise, so that being rated by the same users counts for a little.
	picked = 0.3
	// leastCosine drops neighbours too faint to move a rating.
	leastCosine = 0.08
)

// likeItems returns each item's likeness to its nearest: the cube of the cosine of their raters' surprises.
func (o *Options) likeItems(ctx context.Context, job model.Job, deviation float32) *dataset.Matrix {
	search := cooccur.Search{Keep: o.Neighbours, Sample: o.Sample, Shrink: o.Shrink, Discount: 0.5, Seed: job.Seed}
	like := cooccur.Nearest(ctx, surprises(job.Data, job.Members[model.Baseline], deviation), search)
	like = like.Filter(func(e dataset.Entry) bool { return e.Value >= leastCosine })
	for at, cosine := range like.Value {
		like.Value[at] = cosine * cosine * cosine
	}
	return like
}

// surprises returns, in new memory, how many deviations each rating is above the baseline, plus picked.
func surprises(data *dataset.Dataset, baseline model.Model, deviation float32) *dataset.Matrix {
	ratings := data.Ratings
	out := &dataset.Matrix{
		Cols: ratings.Cols, Starts: slices.Clone(ratings.Starts), Index: slices.Clone(ratings.Index),
		Value: make([]float32, ratings.Len()),
	}
	parallel.ForWith(out.Rows(), 256, model.NewScratch, func(scratch *model.Scratch, lo, hi int) {
		for user := lo; user < hi; user++ {
			q, row := model.StoredQuery(data, int32(user)), out.Row(user)
			scratch.Reset()
			baseline.For(q, scratch).Score(row.Index, row.Value)
			for j, rating := range q.Ratings.Value {
				row.Value[j] = (rating-row.Value[j])/deviation + picked
			}
		}
	})
	return out
}
