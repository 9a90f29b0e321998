package ranker

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// judge is a user with a history, and the held-out items that they liked.
type judge struct {
	query model.Query // what the models are told
	seen  model.Query // the whole history
	likes []int32
}

// judgesOf returns at most limit judges, evenly spread over the users.
func judgesOf(job model.Job, limit int) []judge {
	var judges []judge
	liked := job.Tuning.Ratings.Filter(func(e dataset.Entry) bool { return e.Value >= job.Data.Relevant })
	for user := range liked.Rows() {
		q, likes := model.StoredQuery(job.Data, int32(user)), slices.Concat(liked.Row(user).Index, job.Tuning.Events.Row(user).Index)
		if len(likes) > 0 && q.Len() > 0 {
			judges = append(judges, judge{q, q, likes})
		}
	}
	kept := min(limit, len(judges))
	for j := range kept {
		judges[j] = judges[j*len(judges)/kept]
	}
	return judges[:kept]
}

// shorten returns the judges as strangers who have given only a few of their rows, from 1 to longest.
// The stored histories alone cannot show how little such a few deserve to be trusted.
func shorten(judges []judge, longest int, seed uint64) []judge {
	random, short := rand.New(rand.NewPCG(seed, 0)), slices.Clone(judges)
	for j := range short {
		whole, given := short[j].seen, model.Query{User: -1, Changed: true}
		places := random.Perm(whole.Len())[:min(int(math.Pow(float64(longest), random.Float64())), whole.Len())]
		slices.Sort(places)
		for _, place := range places {
			from, to := whole.Ratings, &given.Ratings
			if place >= from.Len() {
				from, to, place = whole.Events, &given.Events, place-from.Len()
			}
			to.Index, to.Value = append(to.Index, from.Index[place]), append(to.Value, from.Value[place])
		}
		short[j].query = given
	}
	return short
}
