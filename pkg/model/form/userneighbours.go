package form

import (
	"math"
	"slices"
	"sync"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// UserNeighbours predicts from the ratings of similar users. A user's profile is their mean rating in
// each column, and two users' similarity is Pearson's correlation over the columns that both filled.
// Only the recipe is stored: the tables come from the snapshot's ratings on first use.
type UserNeighbours struct {
	Data *dataset.Dataset
	// Columns gives each item's column, or -1. A column's number is below the item count.
	Columns []int32
	// Pool lists, rising, the users who may be neighbours.
	Pool []int32
	// Nearest keeps that many of an item's raters; 0 keeps all. They are the nearest by Euclidean
	// distance between profiles if ByDistance, and otherwise the most similar.
	Nearest    int
	ByDistance bool
	// Shrink scales a similarity over n columns by n / (n + Shrink).
	Shrink float32
	// Baseline, if set, makes neighbours vote on its errors. Damping is the weight of a vote for 0.
	Baseline model.Model
	Damping  float32

	once   sync.Once
	tables neighbourTables
}

// neighbourTables index users by their place in the pool.
type neighbourTables struct {
	mean     float32         // taken off profiles, so that float32 sums keep their precision
	byColumn *dataset.Matrix // columns × pool: profiles less the mean
	votes    *dataset.Matrix // items × pool: ratings, or baseline's errors
	squares  []float32       // by pool: the squared length of the profile
}

// Profile returns the mean of the ratings in each column.
func Profile(ratings dataset.Row, columns []int32, scratch *model.Scratch) dataset.Row {
	sums, counts := scratch.DirtyFloats(len(columns)), scratch.DirtyFloats(len(columns))
	profile := dataset.Row{Index: scratch.Ints(ratings.Len())[:0], Value: scratch.DirtyFloats(ratings.Len())[:0]}
	for _, item := range ratings.Index {
		if column := columns[item]; column >= 0 {
			sums[column], counts[column] = 0, 0
		}
	}
	for j, item := range ratings.Index {
		if column := columns[item]; column >= 0 {
			if counts[column] == 0 {
				profile.Index = append(profile.Index, column)
			}
			sums[column] += ratings.Value[j]
			counts[column]++
		}
	}
	for _, column := range profile.Index {
		profile.Value = append(profile.Value, sums[column]/counts[column])
	}
	return profile
}

func (n *UserNeighbours) index() {
	mean, _ := n.Data.Moments()
	t := &n.tables
	t.mean = float32(mean)
	profiles, votes := dataset.EmptyMatrix(0, len(n.Columns)), dataset.EmptyMatrix(0, len(n.Columns))
	var scratch model.Scratch
	for _, user := range n.Pool {
		scratch.Reset()
		q := model.StoredQuery(n.Data, user)
		profile := Profile(q.Ratings, n.Columns, &scratch)
		t.squares = append(t.squares, kernel.Dot(profile.Value, profile.Value))
		for j := range profile.Value {
			profile.Value[j] -= t.mean
		}
		profiles.AppendRow(profile)

		vote := dataset.Row{Index: q.Ratings.Index, Value: scratch.Floats(q.Ratings.Len())}
		if n.Baseline != nil && vote.Len() > 0 {
			n.Baseline.For(q, &scratch).Score(vote.Index, vote.Value)
		}
		for j, rating := range q.Ratings.Value {
			vote.Value[j] = rating - vote.Value[j]
		}
		votes.AppendRow(vote)
	}
	t.byColumn, t.votes = profiles.Transpose(), votes.Transpose()
}

// For implements model.Model.
func (n *UserNeighbours) For(q model.Query, scratch *model.Scratch) model.Scorer {
	n.once.Do(n.index)
	t, pool := &n.tables, len(n.Pool)
	profile := Profile(q.Ratings, n.Columns, scratch)
	moments := kernel.AsPairSums(scratch.Floats(kernel.PairSumsFloats(pool)))
	for j, column := range profile.Index {
		others := t.byColumn.Row(int(column))
		kernel.AddPairs(profile.Value[j]-t.mean, others.Index, others.Value, moments)
	}
	s := &neighbourScorer{
		UserNeighbours: n, weight: scratch.DirtyFloats(pool), closeness: scratch.Ints(pool),
		keys: scratch.Ints(pool + 1), spare: scratch.Ints(pool + 1), places: scratch.Ints(pool + 1),
	}
	own := kernel.Dot(profile.Value, profile.Value)
	for other := range moments {
		m := &moments[other]
		s.weight[other] = positiveCorrelation(m) * m.N / max(m.N+n.Shrink, 1)
		// The bits of a float that is not negative order as the float does.
		s.closeness[other] = int32(math.Float32bits(s.weight[other]))
		if n.ByDistance {
			product := m.XY + t.mean*(m.X+m.Y+t.mean*m.N)
			distance := math.Float32bits(own + t.squares[other] - 2*product)
			s.closeness[other] = math.MaxInt32 - max(int32(distance), 0)
		}
	}
	if self, pooled := slices.BinarySearch(n.Pool, q.User); pooled {
		s.closeness[self] = 0
	}
	if n.Baseline != nil {
		s.baseline = n.Baseline.For(q, scratch)
	}
	return s
}

// positiveCorrelation is Pearson's correlation, or 0 where that is negative or undefined.
func positiveCorrelation(m *kernel.PairSums) float32 {
	const rounding = 1e-4 // a spread this far below the sum of squares is rounding error
	spreadX, spreadY := m.N*m.XX-m.X*m.X, m.N*m.YY-m.Y*m.Y
	if !(spreadX > rounding*m.N*m.XX && spreadY > rounding*m.N*m.YY) {
		return 0
	}
	r := (m.N*m.XY - m.X*m.Y) / float32(math.Sqrt(float64(spreadX)*float64(spreadY)))
	return math.Float32frombits(uint32(max(int32(math.Float32bits(r)), 0))) // max(r, 0) without a branch
}

type neighbourScorer struct {
	*UserNeighbours
	baseline            model.Scorer
	weight              []float32 // by pool
	closeness           []int32   // by pool; 0 for one who cannot be a neighbour
	keys, spare, places []int32
}

func (s *neighbourScorer) Score(items []int32, out []float32) {
	if s.baseline != nil {
		s.baseline.Score(items, out)
	} else {
		clear(out)
	}
	for j := range out {
		item := j
		if items != nil {
			item = int(items[j])
		}
		out[j] += s.vote(s.tables.votes.Row(item))
	}
}

// vote is the weighted mean of the nearest raters' votes, or NaN if none has any weight.
func (s *neighbourScorer) vote(raters dataset.Row) float32 {
	count := 0
	for place, rater := range raters.Index {
		key := s.closeness[rater]
		s.keys[count], s.places[count] = key, int32(place)
		count += int(uint32(-key) >> 31) // 1 if key > 0
	}
	if s.Nearest > 0 && count > s.Nearest {
		count = keepLargest(s.keys[:count], s.places, s.spare, s.Nearest)
	}
	var sum, weights float32
	for _, place := range s.places[:count] {
		weight := s.weight[raters.Index[place]]
		sum += weight * raters.Value[place]
		weights += weight
	}
	if weights == 0 {
		return float32(math.NaN())
	}
	return sum / (weights + s.Damping)
}

// Encode implements model.Model.
func (n *UserNeighbours) Encode() (string, model.Arrays) {
	flag := map[bool]int32{true: 1}
	return userNeighboursForm, model.Arrays{
		"columns": {Ints: n.Columns}, "pool": {Ints: n.Pool}, "nearest": {Ints: []int32{int32(n.Nearest)}},
		"by_distance": {Ints: []int32{flag[n.ByDistance]}}, "residual": {Ints: []int32{flag[n.Baseline != nil]}},
		"shrink": {Floats: []float32{n.Shrink}}, "damping": {Floats: []float32{n.Damping}},
	}
}

func decodeUserNeighbours(s *Stored) model.Model {
	items, users := s.Data.FittedItems(), s.Data.Users.Len()
	n := &UserNeighbours{
		Data: s.Data, Columns: s.Ints("columns", items, -1, int32(items-1)), Pool: s.Ints("pool", model.AnyLength, 0, int32(users-1)),
		Nearest: s.Int("nearest", 0, math.MaxInt32), ByDistance: s.Int("by_distance", 0, 1) == 1,
		Shrink: s.Float("shrink"), Damping: s.Float("damping"),
	}
	s.Require(len(slices.Compact(slices.Clone(n.Pool))) == len(n.Pool) && slices.IsSorted(n.Pool), "pool", "its users do not rise")
	s.Require(n.Shrink >= 0 && n.Damping >= 0, "shrink", "it or damping is negative")
	if s.Int("residual", 0, 1) == 1 {
		n.Baseline = s.member(model.Baseline)
	}
	return n
}
