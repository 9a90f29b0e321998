// Package ranker fits the default model of Recommend: how likely a user is to pick an item, by a
// weighted sum of the ranking models, times how likely they are to like it, by a rating model.
package ranker

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
)

// Spec describes the model to the catalog.
func Spec() model.Spec {
	return model.Spec{
		Name: "ranker", Summary: "what the user will pick, times how much they will like it",
		Kind: model.Ranking, FoldsIn: true,
		Needs: []string{model.Popular, model.Similar},
		Uses:  append([]string{"ease", "ials"}, raterNames()...),
		New:   func() model.Trainer { return &Options{LeastGain: 0.004} },
	}
}

// pickerNames lists the models of what users pick, in the order that the form keeps them.
func pickerNames() []string { return []string{"ease", "ials", model.Popular, model.Similar} }

// raterNames lists the rating models, best first.
func raterNames() []string { return []string{"bayes", model.Baseline} }

// Options are the model's settings.
type Options struct {
	Users     int     `json:"users" help:"Most users whose held-out likes fit the weights; 0 sizes it by the data."`
	LeastGain float64 `json:"least_gain" help:"Log likelihood for each held-out like that a member must add to be worth serving."`
}

// Plan implements model.Trainer.
func (o *Options) Plan(budget model.Budget) error {
	if o.Users < 0 || !(o.LeastGain >= 0) {
		return errors.New("users and least_gain cannot be negative")
	}
	if o.Users == 0 {
		const itemVisits = 100_000_000 // each user costs a pass over the items
		o.Users = min(max(itemVisits/max(budget.Data.FittedItems(), 1), 500), 6000)
		if budget.Fast {
			o.Users /= 6
		}
	}
	return nil
}

// Fit implements model.Trainer.
func (o *Options) Fit(ctx context.Context, job model.Job) (model.Model, model.Choices, error) {
	lengths, standings, choices := form.LengthsOf(job.Data), standingsOf(job.Data), job.Fixed
	if !job.Finishing() {
		judges := judgesOf(job, o.Users)
		choices = o.choose(ctx, job, judges, lengths, standings)
		job.Progress(1, 2)
		if lengths.Shortest > 2 {
			short := shortLengths(lengths)
			for name, value := range o.choose(ctx, job, shorten(judges, int(short.Longest), job), short, standings) {
				choices[form.ShortPrefix+name] = value
			}
		}
	}
	r := build(job, choices, lengths, standings)
	if short := shortChoices(choices); len(short) > 0 {
		r.Short = build(job, short, shortLengths(lengths), standings)
	}
	job.Progress(2, 2)
	return r, choices, ctx.Err()
}

func (o *Options) choose(ctx context.Context, job model.Job, judges []judge, lengths form.Lengths, standings []standing) model.Choices {
	examples := gather(ctx, job, judges, lengths, standings)
	return examples.choices(examples.learn(ctx, o.LeastGain))
}

// shortLengths is the range below that of the stored histories.
func shortLengths(stored form.Lengths) form.Lengths {
	return form.Lengths{Shortest: 1, Typical: float32(math.Sqrt(float64(stored.Shortest))), Longest: stored.Shortest}
}

func shortChoices(all model.Choices) model.Choices {
	short := model.Choices{}
	for name, value := range all {
		if name, ok := strings.CutPrefix(name, form.ShortPrefix); ok {
			short[name] = value
		}
	}
	return short
}

// The choices, besides each picker's weight under its own name and the rating model's slope under its.
const (
	trendSuffix  = "_trend"
	likingOffset = "liking_offset"
	countPower   = "count_power"
	likedPower   = "liked_share_power"
)

// build returns the model that the choices describe, over the job's members.
func build(job model.Job, choices model.Choices, lengths form.Lengths, standings []standing) *form.Ranker {
	r := &form.Ranker{Lengths: lengths, ItemScale: make([]float32, job.Data.FittedItems())}
	for item, s := range standings {
		r.ItemScale[item] = float32(math.Exp(choices[countPower]*float64(s.logCount) + choices[likedPower]*float64(s.logShare)))
	}
	for _, name := range pickerNames() {
		if weight, kept := choices[name]; kept {
			level, trend := float32(math.Log(weight)), float32(choices[name+trendSuffix])
			r.Pickers = append(r.Pickers, form.Picker{Name: name, Model: job.Members[name], Level: level, Trend: trend})
		}
	}
	for _, name := range raterNames() {
		if slope, kept := choices[name]; kept {
			r.Liking = &form.Liking{
				Name: name, Model: job.Members[name],
				Centre: job.Data.Relevant, Slope: float32(slope), Offset: float32(choices[likingOffset]),
			}
		}
	}
	return r
}

// standing is the logarithms of an item's number of ratings and events, and of the share that are
// likes, both smoothed. The item's scale is a product of their powers.
type standing struct{ logCount, logShare float32 }

func standingsOf(data *dataset.Dataset) []standing {
	const imagined = 4 // rows with the overall share of likes
	likes, allLikes := make([]int32, data.FittedItems()), 0
	for e := range data.Likes {
		likes[e.Item]++
		allLikes++
	}
	overall := float64(allLikes+1) / float64(data.Len()+1)
	standings, events := make([]standing, len(likes)), data.Events.ColumnCounts()
	for item, ratings := range data.Ratings.ColumnCounts() {
		count := float64(ratings + events[item])
		share := (float64(likes[item]) + imagined*overall) / (count + imagined)
		standings[item] = standing{float32(math.Log1p(count)), float32(math.Log(share))}
	}
	return standings
}
