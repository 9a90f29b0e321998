package model

import (
	"context"

	"github.com/usher-rec/usher/pkg/dataset"
)

// Kind says what a model's scores mean.
type Kind string

// The kinds of model.
const (
	Rating     Kind = "rating"     // scores are ratings, on the data's scale
	Ranking    Kind = "ranking"    // scores only order items
	Similarity Kind = "similarity" // scores are likeness to the query's events
)

// The models that the engine and the figures rely on.
const (
	Baseline = "baseline" // in every snapshot with ratings
	Popular  = "popular"  // in every snapshot
	Trending = "trending" // in every snapshot with timestamps
	Similar  = "similar"  // behind SimilarItems and reasons
)

// Spec describes one model to the catalog.
type Spec struct {
	Name    string
	Summary string // one line, for --help
	Kind    Kind
	// Needs are models that it builds on: asking for it asks for them. They are stored once.
	Needs []string
	// Uses are models that it builds on when the plan happens to hold them.
	Uses []string
	// FoldsIn says that it honours Query.Changed. Otherwise it only ever gets stored users as
	// trained, and cannot be a default.
	FoldsIn bool
	// New returns a pointer to the default options.
	New func() Trainer
}

// Trainer is a pointer to a model's options: a flat struct whose fields have a snake_case `json` tag,
// which is their name in --set, and a `help` tag.
type Trainer interface {
	// Plan checks the options and settles those left to the size of the data. It returns a LeftOut
	// if the model cannot, or by default should not, be fitted.
	Plan(Budget) error
	// Fit does not change the options, and its result does not depend on the number of threads.
	Fit(context.Context, Job) (Model, Choices, error)
}

// Budget is what a trainer may size itself by. Nothing may depend on free memory or elapsed time.
type Budget struct {
	Data   *dataset.Dataset // for its counts, never its values: it holds the held-out rows too
	Memory int64            // bytes that the whole run should stay within
	Fast   bool             // --preset fast
	Asked  bool             // named in --models, so not to be left out for its size
}

// SkipsExtras reports whether a model that the fast preset does without should return Extra.
func (b Budget) SkipsExtras() bool { return b.Fast && !b.Asked }

// Extra is the reason for leaving out such a model.
const Extra LeftOut = "the preset is fast"

// LeftOut is the reason why a model is not fitted, as a clause: "there are no item tags".
type LeftOut string

func (reason LeftOut) Error() string { return string(reason) }

// Choices are what a first fit settled on held-out rows: epochs, a rank, weights.
type Choices map[string]float64

// Job is one fit. Each model is fitted twice: first without the held-out rows, making its choices on
// Tuning, and then on all rows, following them. Both fits share one set of indices, so a user or an
// item may have no rows.
type Job struct {
	Data *dataset.Dataset
	// Members are the Needs and Uses, by name, each fitted on Data.
	Members map[string]Model
	Seed    uint64

	// Tuning holds rows that are not in Data; on tiny data it may hold none. It is nil when finishing.
	Tuning *dataset.Dataset
	// Loss judges a candidate by the engine's answers on Tuning: RMSE for a rating model, and
	// otherwise minus NDCG@10. It is 0 when there is nothing to judge by, and nil when finishing.
	Loss func(Model) float64

	// Fixed and First are the results of the first fit, and nil during it. First is a warm start.
	Fixed Choices
	First Model

	// Progress reports steps done. It is never nil.
	Progress func(done, total int)
	// Observe is nil unless a study wants the model after each epoch or round, counted from 1. The
	// model need stay valid only during the call. Flops counts the arithmetic so far, or is 0.
	Observe func(step int, m Model, flops float64)
}

// Finishing reports whether this is the fit on all rows.
func (j Job) Finishing() bool { return j.Tuning == nil }
