package train

import (
	"context"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// TrainOnce fits each model a single time on all rows, as published experiments do. With nothing held
// out, a model follows its options to the last epoch, and the snapshot has no figures.
func (p *Plan) TrainOnce(ctx context.Context, hooks Hooks) (*snapshot.Snapshot, error) {
	r := &Run{plan: p, hooks: hooks, parts: map[string]*part{}}
	none := p.Data.Filter(func(dataset.Entry) bool { return false })
	for _, m := range p.Models {
		part := &part{partHeader: partHeader{Info: m.Info}}
		job := r.newJob(m, Finishing)
		job.Tuning, job.Loss = none, func(model.Model) float64 { return 0 }
		if _, _, err := r.runJob(ctx, m, Finishing, job, part); err != nil {
			return nil, err
		}
		r.parts[m.Info.Name] = part
	}
	return r.assemble(), nil
}
