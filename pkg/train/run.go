package train

import (
	"context"
	"fmt"
	"hash/crc64"
	"slices"
	"time"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// Stage is one of a model's two fits.
type Stage string

// The stages.
const (
	Tuning    Stage = "tuning"    // without the held-out rows
	Finishing Stage = "finishing" // on all rows
)

// Hooks watch a run. Any may be nil.
type Hooks struct {
	Progress func(name string, stage Stage, done, total int)
	// Observe gets a model after each epoch or round. See model.Job.
	Observe func(name string, stage Stage, step int, m model.Model, flops float64)
	// Fitted is told the time that each fit took.
	Fitted func(name string, stage Stage, elapsed time.Duration)
}

// Run holds the parts of a plan that have been fitted so far.
type Run struct {
	plan  *Plan
	hooks Hooks
	rows
	validator *validator // nil until the fallbacks are fitted
	parts     map[string]*part
}

// part is all that is known of one model.
type part struct {
	partHeader
	first, final model.Model
}

type partHeader struct {
	Info       snapshot.ModelInfo `json:"info"`
	TuningRMSE snapshot.Estimate  `json:"tuning_rmse"`
	TuningNDCG snapshot.Estimate  `json:"tuning_ndcg"`
}

// Train fits the whole plan in this process.
func (p *Plan) Train(ctx context.Context, hooks Hooks) (*snapshot.Snapshot, error) {
	run, err := p.Start(ctx, hooks)
	if err != nil {
		return nil, err
	}
	return run.Finish(ctx)
}

// Start splits the rows and fits the fallbacks, without which no other model can be judged.
func (p *Plan) Start(ctx context.Context, hooks Hooks) (*Run, error) {
	r := &Run{plan: p, hooks: hooks, rows: p.split(), parts: map[string]*part{}}
	for _, m := range p.Models {
		if fallback(m.Info.Name) {
			if err := r.fitModel(ctx, m); err != nil {
				return nil, err
			}
		}
	}
	var err error
	if r.validator, err = r.newValidator(ctx); err != nil {
		return nil, err
	}
	for _, part := range r.parts {
		if err := r.validator.score(ctx, part); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Finish fits every model that the run does not hold yet, and assembles the snapshot.
func (r *Run) Finish(ctx context.Context) (*snapshot.Snapshot, error) {
	for _, m := range r.plan.Models {
		if r.parts[m.Info.Name] == nil {
			if err := r.fitModel(ctx, m); err != nil {
				return nil, err
			}
		}
	}
	return r.assemble(), nil
}

func (r *Run) fitModel(ctx context.Context, m Planned) error {
	part, name := &part{partHeader: partHeader{Info: m.Info}}, m.Info.Name
	job := r.newJob(m, Tuning)
	job.Tuning = r.tuning
	job.Loss = func(candidate model.Model) float64 {
		if r.validator == nil {
			return 0
		}
		return r.validator.loss(ctx, m.Info, candidate)
	}
	first, choices, err := r.runJob(ctx, m, Tuning, job, part)
	if err != nil {
		return err
	}
	if r.validator != nil {
		if err := r.validator.score(ctx, part); err != nil {
			return fmt.Errorf("measuring %s: %w", name, err)
		}
	}

	job = r.newJob(m, Finishing)
	job.Fixed, job.First, part.Info.Choices = choices, first, choices
	if _, _, err := r.runJob(ctx, m, Finishing, job, part); err != nil {
		return err
	}
	if !slices.Contains(r.plan.keptStages(name), Tuning) {
		part.first = nil
	}
	r.parts[name] = part
	return nil
}

// keptStages says which fits of a model are needed later: the first only if others build on it.
func (p *Plan) keptStages(name string) []Stage {
	if fallback(name) || slices.ContainsFunc(p.Models, func(m Planned) bool { return slices.Contains(m.Info.Members, name) }) {
		return []Stage{Tuning, Finishing}
	}
	return []Stage{Finishing}
}

// inputs returns the rows of a stage, and the members as fitted on them.
func (r *Run) inputs(info snapshot.ModelInfo, stage Stage) (*dataset.Dataset, map[string]model.Model) {
	members := map[string]model.Model{}
	for _, name := range info.Members {
		members[name] = *r.parts[name].at(stage)
	}
	if stage == Tuning {
		return r.fit, members
	}
	return r.plan.Data, members
}

func (p *part) at(stage Stage) *model.Model {
	if stage == Tuning {
		return &p.first
	}
	return &p.final
}

func (r *Run) newJob(m Planned, stage Stage) model.Job {
	name := m.Info.Name
	job := model.Job{
		Seed:     dataset.Mix(r.plan.Seed ^ crc64.Checksum([]byte(name), crc64.MakeTable(crc64.ISO))),
		Progress: func(int, int) {},
	}
	job.Data, job.Members = r.inputs(m.Info, stage)
	if r.hooks.Progress != nil {
		job.Progress = func(done, total int) { r.hooks.Progress(name, stage, done, total) }
	}
	if r.hooks.Observe != nil {
		job.Observe = func(step int, m model.Model, flops float64) { r.hooks.Observe(name, stage, step, m, flops) }
	}
	return job
}

// runJob fits one stage, and returns the trainer's own result. The part gets the model as a reader
// of the snapshot will see it, so whatever would not load fails here, and a run in one process
// matches a spread one.
func (r *Run) runJob(ctx context.Context, m Planned, stage Stage, job model.Job, part *part) (model.Model, model.Choices, error) {
	job.Progress(0, 1)
	start := time.Now()
	fitted, choices, err := m.Trainer.Fit(ctx, job)
	if err == nil {
		err = ctx.Err()
	}
	elapsed := time.Since(start)
	if err == nil {
		name, arrays := fitted.Encode()
		*part.at(stage), err = form.Decode(name, arrays, job.Data, job.Members)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("fitting %s: %w", m.Info.Name, err)
	}
	part.Info.Seconds += elapsed.Seconds()
	if r.hooks.Fitted != nil {
		r.hooks.Fitted(m.Info.Name, stage, elapsed)
	}
	return fitted, choices, nil
}
