package deepcf

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
)

var errDiverged = errors.New("training diverged: lower rate or dense_rate")

// Fit implements model.Trainer.
func (o *Options) Fit(ctx context.Context, job model.Job) (model.Model, model.Choices, error) {
	e := newEnsemble(o, job)
	if job.Finishing() {
		return e.finish(ctx, job)
	}
	var (
		best      *form.Network
		choices   model.Choices
		bestEpoch int
		bestLoss  = math.Inf(1)
	)
	unexplained := residuals(job.Tuning.Ratings, job.Data, e.network.Baseline)
	for n := 1; n <= o.Epochs && (o.Patience == 0 || n-bestEpoch <= o.Patience); n++ {
		if err := e.train(ctx, o.epoch(n)); err != nil {
			return nil, nil, err
		}
		gain := e.calibrate(job, unexplained)
		if job.Observe != nil {
			job.Observe(n, e.network, e.flops())
		}
		if loss := job.Loss(e.network); best == nil || loss <= bestLoss {
			best, bestEpoch, bestLoss = e.keep(best), n, loss
			choices = model.Choices{"epoch": float64(n), "gain": gain}
		}
		job.Progress(n, o.Epochs)
	}
	return best, choices, nil
}

// epoch returns the n-th epoch, counted from 1.
func (o *Options) epoch(n int) epoch {
	rate := func(done int) float64 { return o.Rate * (1 - float64(done)/float64(o.Epochs)) }
	plain := int(o.Warmup*float64(o.Epochs) + 1e-9) // rounded down, but not for a rounding error
	return epoch{firstRate: rate(n - 1), lastRate: rate(n), reduced: o.Optimizer.ReducesVariance() && n > plain}
}

// ensemble is the networks in training.
type ensemble struct {
	options  *Options
	learners []*learner
	unit     float32       // the size of a target of 1, on the data's scale
	network  *form.Network // shares the learners' parameters
}

func newEnsemble(o *Options, job model.Job) *ensemble {
	baseline, matrix := job.Members[model.Baseline], job.Data.Ratings
	data := ratings{samples: residuals(matrix, job.Data, baseline), byItem: matrix.ColumnCounts()}
	for user := range matrix.Rows() {
		data.byUser = append(data.byUser, int32(matrix.Row(user).Len()))
	}
	e := &ensemble{options: o, unit: data.standardise(), network: &form.Network{Baseline: baseline}}
	data.shuffle(rand.New(rand.NewPCG(job.Seed, 0)))
	for i, name := range o.Networks {
		var earlier *form.Perceptron
		if job.Finishing() {
			earlier = &job.First.(*form.Network).Perceptrons[i]
		}
		l := newLearner(o, name, data, earlier, job.Seed)
		e.learners, e.network.Perceptrons = append(e.learners, l), append(e.network.Perceptrons, l.now.Perceptron)
	}
	return e
}

func (e *ensemble) train(ctx context.Context, ep epoch) error {
	var chains []*chain
	for _, l := range e.learners {
		chains = append(chains, l.chain(ep))
	}
	if err := interleave(ctx, chains); err != nil {
		return err
	}
	if slices.ContainsFunc(e.learners, (*learner).diverged) {
		return errDiverged
	}
	return nil
}

// calibrate scales the networks' mean to fit the tuning rows, and returns the factor. Penalties, dropout
// and averaging all make it too timid on dense data, and on sparse data it may be mostly noise.
// Unexplained holds the baseline's errors on those rows.
func (e *ensemble) calibrate(job model.Job, unexplained samples) (gain float64) {
	const (
		prior = 4 // pulls toward 1, with the weight of this many ratings that the networks move by one unit
		most  = 2
	)
	e.network.Spread = e.unit
	if e.unit == 0 {
		return 1
	}
	agreement, size := float64(prior), float64(prior)
	for j, left := range residuals(job.Tuning.Ratings, job.Data, e.network).targets {
		target := float64(unexplained.targets[j]) / float64(e.unit)
		output := target - float64(left)/float64(e.unit)
		agreement += output * target
		size += output * output
	}
	gain = min(max(agreement/size, 0), most)
	e.network.Spread = e.unit * float32(gain)
	return gain
}

// finish takes the first fit's networks through one gentle epoch of all rows.
func (e *ensemble) finish(ctx context.Context, job model.Job) (model.Model, model.Choices, error) {
	o := e.options
	if err := e.train(ctx, epoch{firstRate: o.Rate / 4, reduced: o.epoch(o.Epochs).reduced}); err != nil {
		return nil, nil, err
	}
	e.network.Spread = e.unit * float32(job.Fixed["gain"])
	job.Progress(1, 1)
	return e.network, job.Fixed, nil
}

func (e *ensemble) flops() float64 {
	total := 0.0
	for _, l := range e.learners {
		total += l.flops
	}
	return total
}

// keep copies the networks as they are now, into an earlier copy if there is one.
func (e *ensemble) keep(kept *form.Network) *form.Network {
	if kept == nil {
		kept = &form.Network{Baseline: e.network.Baseline, Perceptrons: slices.Clone(e.network.Perceptrons)}
		for i, l := range e.learners {
			p := &kept.Perceptrons[i]
			p.Users, p.Items = linalg.NewDense(p.Users.Rows, p.Users.Cols), linalg.NewDense(p.Items.Rows, p.Items.Cols)
			p.Layers = l.shape.layers(make([]float32, l.shape.weights()))
		}
	}
	kept.Spread = e.network.Spread
	for i := range kept.Perceptrons {
		copyPerceptron(&kept.Perceptrons[i], &e.network.Perceptrons[i])
	}
	return kept
}
