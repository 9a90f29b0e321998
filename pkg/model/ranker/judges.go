package ranker

import (
	"cmp"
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
// The stored histories alone cannot show how little such a few deserve to be trusted. Half give their
// earliest rows, which are more alike than a sample and so tell less.
func shorten(judges []judge, longest int, job model.Job) []judge {
	random, short := rand.New(rand.NewPCG(job.Seed, 0)), slices.Clone(judges)
	for j := range short {
		rows := rowsOf(job.Data, short[j].seen.User)
		random.Shuffle(len(rows), func(a, b int) { rows[a], rows[b] = rows[b], rows[a] })
		if j%2 == 0 {
			slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.Time, b.Time) })
		}
		rows = rows[:min(int(math.Pow(float64(longest), random.Float64())), len(rows))]
		slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.Item, b.Item) })
		given := model.Query{User: -1, Changed: true}
		for _, r := range rows {
			to := &given.Events
			if r.rated {
				to = &given.Ratings
			}
			to.Index, to.Value = append(to.Index, r.Item), append(to.Value, r.Value)
		}
		short[j].query = given
	}
	return short
}

// row is a rating, or else an event.
type row struct {
	dataset.Entry
	rated bool
}

func rowsOf(data *dataset.Dataset, user int32) []row {
	var rows []row
	for _, m := range []*dataset.Matrix{data.Ratings, data.Events} {
		for at := m.Starts[user]; at < m.Starts[user+1]; at++ {
			rows = append(rows, row{m.Entry(int(user), at), m == data.Ratings})
		}
	}
	return rows
}
