package train

import (
	"context"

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

// judgesFor returns how many users' lists are scored. Each costs a pass over the items, so a larger
// catalogue is judged by fewer.
func judgesFor(data *dataset.Dataset, fast bool) int {
	const itemVisits, fewest = 200_000_000, 500
	most := 10_000
	if fast {
		most = 1_000
	}
	return min(max(itemVisits/data.FittedItems(), fewest), most)
}

func (r *Run) newHeldOut(rows *dataset.Dataset) heldOut {
	return heldOut{rows, measure.Judges(r.fit, rows, false, r.plan.judges)}
}

func (h heldOut) ndcg(ctx context.Context, e *engine.Engine, name string) ([]float64, error) {
	lists, err := measure.Recommend(ctx, e, name, h.judges, listLength)
	return lists.NDCG(), err
}

// validator scores first fits through an engine that holds the fallbacks' first fits.
type validator struct {
	engine         *engine.Engine
	tuning, report heldOut
	rows           rows

	baseline measure.Ratings // on the reporting rows
	popular  []float64
}

func (r *Run) newValidator(ctx context.Context) (*validator, error) {
	snap := &snapshot.Snapshot{Data: r.fit, Models: map[string]model.Model{}}
	v := &validator{rows: r.rows, tuning: r.newHeldOut(r.tuning), report: r.newHeldOut(r.report)}
	for _, m := range r.plan.Models {
		if fallback(m.Info.Name) {
			snap.Manifest.Models = append(snap.Manifest.Models, m.Info)
			snap.Models[m.Info.Name] = r.parts[m.Info.Name].first
		}
	}
	snap.Manifest.Defaults = r.plan.fallbackDefaults()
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
		tuning, report, err := v.predict(ctx, e, info.Name)
		if err != nil {
			return err
		}
		part.TuningRMSE = tuning.RMSE()
		info.Figures.RMSE, info.Figures.MAE, info.Figures.RMSEGain = report.RMSE(), report.MAE(), report.RMSEGain(v.baseline)
	}
	if v.lists(part) {
		report, err := v.report.ndcg(ctx, e, info.Name)
		if err != nil {
			return err
		}
		tuning, err := v.tuning.ndcg(ctx, e, info.Name)
		if err != nil {
			return err
		}
		part.TuningNDCG = measure.Mean(tuning)
		info.Figures.NDCG, info.Figures.NDCGGain = measure.Mean(report), measure.MeanGain(report, v.popular)
	}
	return nil
}

// predict answers both sets of rows in one pass, since some models pay by the user.
func (v *validator) predict(ctx context.Context, e *engine.Engine, name string) (tuning, report measure.Ratings, err error) {
	all, err := measure.Predict(ctx, e, name, v.rows.held)
	at := 0
	for entry := range v.rows.held.Ratings.Entries {
		side := &report
		if v.rows.isTuning(entry) {
			side = &tuning
		}
		side.Actual, side.Predicted = append(side.Actual, entry.Value), append(side.Predicted, all.Predicted[at])
		at++
	}
	return tuning, report, err
}

// lists reports whether a model competes for Recommend. A rating model does only if it can rank the
// whole catalogue quickly. Held-out rows are drawn at random, so they cannot judge what is trending.
func (v *validator) lists(part *part) bool {
	if part.Info.Kind != model.Rating {
		return part.Info.Kind == model.Ranking && part.Info.Name != model.Trending
	}
	_, quick := part.first.For(model.StoredQuery(v.rows.fit, 0), new(model.Scratch)).(model.Bounder)
	return quick
}
