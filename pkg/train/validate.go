package train

import (
	"context"
	"slices"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/measure"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// listLength is the N of the NDCG@N that chooses and describes models.
const listLength = 10

// heldOut is a set of rows that first fits do not see.
type heldOut struct {
	rows   *dataset.Dataset
	judges []measure.Judge
}

func newHeldOut(fit, rows *dataset.Dataset) heldOut {
	// A list costs a pass over the items, so a larger catalogue is judged by fewer users.
	const itemVisits, fewest, most = 200_000_000, 500, 10_000
	limit := min(max(itemVisits/fit.FittedItems(), fewest), most)
	return heldOut{rows, measure.Judges(fit, rows, false, limit)}
}

func (h heldOut) ndcg(ctx context.Context, e *engine.Engine, name string) ([]float64, error) {
	lists, err := measure.Recommend(ctx, e, name, h.judges, listLength)
	return lists.NDCG(), err
}

// validator scores first fits through an engine that holds the fallbacks' first fits.
type validator struct {
	engine         *engine.Engine
	tuning, report heldOut
	// ratersList is set when no ranking model is personal, so that rating models compete for Recommend.
	// Otherwise their lists are not measured: they are slow to make, and lose.
	ratersList bool

	baseline measure.Ratings // on the reporting rows
	popular  []float64
}

func (r *Run) newValidator(ctx context.Context) (*validator, error) {
	snap := &snapshot.Snapshot{Data: r.fit, Models: map[string]model.Model{}}
	v := &validator{tuning: newHeldOut(r.fit, r.tuning), report: newHeldOut(r.fit, r.report)}
	for _, m := range r.plan.Models {
		if fallback(m.Info.Name) {
			snap.Manifest.Models = append(snap.Manifest.Models, m.Info)
			snap.Models[m.Info.Name] = r.parts[m.Info.Name].first
		}
	}
	snap.Manifest.Defaults = r.plan.fallbackDefaults()
	v.ratersList = !slices.ContainsFunc(r.plan.Models, func(m Planned) bool {
		return m.Info.Kind == model.Ranking && !fallback(m.Info.Name)
	})
	var err error
	if v.engine, err = engine.New(snap); err != nil {
		return nil, err
	}
	if r.plan.has(model.Baseline) {
		if v.baseline, err = measure.Predict(ctx, v.engine, model.Baseline, r.report); err != nil {
			return nil, err
		}
	}
	v.popular, err = v.report.ndcg(ctx, v.engine, model.Popular)
	return v, err
}

// loss is model.Job's Loss. It can fail only by cancellation, which the trainer sees for itself.
func (v *validator) loss(ctx context.Context, info snapshot.ModelInfo, m model.Model) float64 {
	if info.Kind == model.Rating {
		ratings, _ := measure.Predict(ctx, v.engine.With(info, m), info.Name, v.tuning.rows)
		return ratings.RMSE().Value
	}
	info.Kind = model.Ranking
	ndcg, _ := v.tuning.ndcg(ctx, v.engine.With(info, m), info.Name)
	return -measure.Mean(ndcg).Value
}

// score fills in a part's figures, and its standing in the choice of defaults.
func (v *validator) score(ctx context.Context, part *part) error {
	info := &part.Info
	e := v.engine.With(*info, part.first)
	if info.Kind == model.Rating {
		ratings, err := measure.Predict(ctx, e, info.Name, v.report.rows)
		if err != nil {
			return err
		}
		info.Figures.RMSE, info.Figures.MAE, info.Figures.RMSEGain = ratings.RMSE(), ratings.MAE(), ratings.RMSEGain(v.baseline)
		if info.FoldsIn {
			if ratings, err = measure.Predict(ctx, e, info.Name, v.tuning.rows); err != nil {
				return err
			}
			part.TuningRMSE = ratings.RMSE()
		}
	}
	// Held-out rows are drawn at random, so they say nothing of what is trending now.
	if info.Kind == model.Ranking && info.Name != model.Trending || info.Kind == model.Rating && info.FoldsIn && v.ratersList {
		ndcg, err := v.report.ndcg(ctx, e, info.Name)
		if err != nil {
			return err
		}
		info.Figures.NDCG, info.Figures.NDCGGain = measure.Mean(ndcg), measure.MeanGain(ndcg, v.popular)
		if ndcg, err = v.tuning.ndcg(ctx, e, info.Name); err != nil {
			return err
		}
		part.TuningNDCG = measure.Mean(ndcg)
	}
	return nil
}
