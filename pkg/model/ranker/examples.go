package ranker

import (
	"context"
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/cooccur"
	"github.com/usher-rec/usher/pkg/model/form"
)

const (
	mostPickers = 4
	// nominees is how many unseen items each picker puts on a user's shortlist. The weights are fitted
	// on shortlists because only the top of a ranking is ever served.
	nominees = 16
)

// examples are what the weights are learned from.
type examples struct {
	pickers []string
	rater   string // empty if there is none
	// units are the pickers' mean scores for their nominees, and deviation is that of the ratings.
	// Shortlists hold scores in these units, so that one prior suits all data.
	units     [mostPickers]float64
	deviation float64
	lists     []shortlist // those with a held-out like
}

// shortlist is one user's candidates.
type shortlist struct {
	length     float64 // of the history
	candidates []candidate
	likes      int     // among the candidates
	weight     float64 // of each like: its share of the user's NDCG, scaled to a mean of 1
}

type candidate struct {
	scores [mostPickers]float32
	rating float32 // predicted, less the least that is a like
	standing
	liked bool
}

// gather draws up shortlists for the judges.
func gather(ctx context.Context, job model.Job, judges []judge, lengths form.Lengths, standings []standing) *examples {
	absent := func(name string) bool { return job.Members[name] == nil }
	e := &examples{pickers: slices.DeleteFunc(pickerNames(), absent)}
	_, e.deviation = job.Data.Moments()
	if raters := slices.DeleteFunc(raterNames(), absent); len(raters) > 0 && e.deviation > 0 {
		e.rater = raters[0]
	}

	lists, tops := make([]shortlist, len(judges)), make([][mostPickers]float64, len(judges))
	newLister := func() *lister {
		return &lister{examples: e, job: job, lengths: lengths, standings: standings, strongest: cooccur.NewStrongest(nominees)}
	}
	parallel.ForWith(len(judges), 16, newLister, func(l *lister, lo, hi int) {
		for j := lo; j < hi && ctx.Err() == nil; j++ {
			lists[j], tops[j] = l.shortlist(judges[j])
		}
	})
	for p := range e.pickers {
		for _, top := range tops {
			e.units[p] += top[p] / float64(len(tops))
		}
		if e.units[p] == 0 {
			e.units[p] = 1
		}
	}
	e.lists = slices.DeleteFunc(lists, func(l shortlist) bool { return l.likes == 0 })
	e.standardise()
	return e
}

func (e *examples) standardise() {
	var likes, weight float64
	for _, list := range e.lists {
		likes += float64(list.likes)
		weight += float64(list.likes) * list.weight
	}
	for l, list := range e.lists {
		e.lists[l].weight *= likes / weight
		for c := range list.candidates {
			for p := range e.pickers {
				list.candidates[c].scores[p] /= float32(e.units[p])
			}
		}
	}
}

// lister is one worker's state.
type lister struct {
	*examples
	job       model.Job
	lengths   form.Lengths
	standings []standing
	strongest *cooccur.Strongest
	scratch   model.Scratch
}

// shortlist also returns each picker's mean score for its nominees.
func (l *lister) shortlist(j judge) (list shortlist, tops [mostPickers]float64) {
	l.scratch.Reset()
	var scores [mostPickers][]float32
	var items []int32
	for p, name := range l.pickers {
		scores[p] = l.scratch.DirtyFloats(len(l.standings))
		l.job.Members[name].For(j.query, &l.scratch).Score(nil, scores[p])
		best := l.nominate(scores[p], j.seen)
		items = append(items, best.Index...)
		for _, score := range best.Value {
			tops[p] += float64(score) / nominees
		}
	}
	slices.Sort(items)
	items = slices.Compact(items)

	list = shortlist{length: l.lengths.Of(j.query), candidates: make([]candidate, len(items)), weight: 1 / idealGain(len(j.likes))}
	for at, item := range items {
		c := &list.candidates[at]
		for p := range l.pickers {
			if score := scores[p][item]; !math.IsNaN(float64(score)) {
				c.scores[p] = score
			}
		}
		if c.standing, c.liked = l.standings[item], slices.Contains(j.likes, item); c.liked {
			list.likes++
		}
	}
	if l.rater != "" && list.likes > 0 {
		ratings := l.scratch.DirtyFloats(len(items))
		l.job.Members[l.rater].For(j.query, &l.scratch).Score(items, ratings)
		for at, rating := range ratings {
			list.candidates[at].rating = float32(float64(rating-l.job.Data.Relevant) / l.deviation)
		}
	}
	return list, tops
}

// nominate returns the unseen items with the highest scores above 0. It zeroes the scores of the seen.
func (l *lister) nominate(scores []float32, q model.Query) dataset.Row {
	for _, seen := range [][]int32{q.Ratings.Index, q.Events.Index} {
		for _, item := range seen {
			scores[item] = 0
		}
	}
	l.strongest.OfferPositive(scores)
	return l.strongest.Take()
}

// idealGain is the discounted gain of the best possible list of ten.
func idealGain(likes int) float64 {
	gain := 0.0
	for rank := range min(likes, 10) {
		gain += 1 / math.Log2(float64(rank+2))
	}
	return gain
}
