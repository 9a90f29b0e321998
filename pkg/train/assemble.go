package train

import (
	"math"
	"time"

	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
)

func (r *Run) assemble() *snapshot.Snapshot {
	created, p := time.Now().UTC().Truncate(time.Second), r.plan
	snap := &snapshot.Snapshot{Data: p.Data, Models: map[string]model.Model{}, Manifest: snapshot.Manifest{
		ID: snapshot.NewID(created), Created: created, Recipe: p.Recipe, Seed: p.Seed,
		Data: p.Summary, Defaults: r.chooseDefaults(), LeftOut: p.LeftOut,
	}}
	for _, m := range p.Models {
		part := r.parts[m.Info.Name]
		snap.Manifest.Models = append(snap.Manifest.Models, part.Info)
		snap.Models[m.Info.Name] = part.final
	}
	return snap
}

func (p *Plan) fallbackDefaults() snapshot.Defaults {
	defaults := snapshot.Defaults{Recommend: model.Popular, Visitor: model.Popular}
	if p.has(model.Baseline) {
		defaults.Predict = model.Baseline
	}
	if p.has(model.Trending) {
		defaults.Visitor = model.Trending
	}
	return defaults
}

// chooseDefaults picks, among the models that fold in, the best on the tuning rows. With no such rows
// the fallbacks stay.
func (r *Run) chooseDefaults() snapshot.Defaults {
	defaults := r.plan.fallbackDefaults()
	bestRMSE, bestNDCG := math.Inf(1), math.Inf(-1)
	for _, m := range r.plan.Models {
		part := r.parts[m.Info.Name]
		if !m.Info.FoldsIn {
			continue
		}
		// With few tuning rows some single model wins by luck, so one that combines several gives way
		// only to a lead of a standard error.
		var allowance float64
		if len(m.Info.Members) > 1 {
			allowance = 1
		}
		if rmse := part.TuningRMSE; rmse.Count > 0 && rmse.Value-allowance*rmse.StdErr < bestRMSE {
			defaults.Predict, bestRMSE = m.Info.Name, rmse.Value
		}
		if ndcg := part.TuningNDCG; ndcg.Count > 0 && ndcg.Value+allowance*ndcg.StdErr > bestNDCG {
			defaults.Recommend, bestNDCG = m.Info.Name, ndcg.Value
		}
	}
	return defaults
}
