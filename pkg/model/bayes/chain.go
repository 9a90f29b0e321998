package bayes

import (
	"context"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/dataset"
)

const (
	// The spread of the first factors, for ratings of variance 1. On sparse data a narrower start
	// takes hundreds of sweeps to widen.
	firstSpread, firstBiasSpread = 0.25, 0.35
	firstPrecision               = 1.5
	// leastNoise bounds the precision when the ratings can be fitted exactly.
	leastNoise = 1e-3
	// trustShape is the shape and rate of the Gamma prior on each row's trust.
	trustShape = 12
	// Over-relaxation (Adler, 1981) puts each draw on the far side of its conditional mean from the
	// last, so the chain moves faster and its errors cancel. The squares of the two shares sum to 1.
	carriedShare, freshShare = -0.8, 0.6
	// settlingSweeps come before over-relaxation and trust, which would feed on the random start.
	settlingSweeps = 2
)

// chain samples a model of standardised ratings: each is normal about the user's bias, plus the item's,
// plus the product of their other factors, with precision times the user's trust times the item's.
type chain struct {
	data            *dataset.Dataset
	users, items    *side
	loadings        linalg.Dense // see features
	mean, deviation float32      // of the ratings
	precision       float32
	sweeps          int
	random          *rand.Rand
}

// side is the users or the items.
type side struct {
	ratings *dataset.Matrix
	counts  []float32
	prior   *prior
	// draw holds each row's bias and then its other factors, or zeros if it has no ratings.
	draw  linalg.Dense
	trust []float32
	// expected holds the means of the distributions that the latest draws came from.
	expected linalg.Dense
}

func newChain(ctx context.Context, data *dataset.Dataset, rank, directions int, seed uint64) (*chain, error) {
	known, err := describe(ctx, data, directions, seed)
	if err != nil {
		return nil, err
	}
	mean, deviation := data.Moments()
	c := &chain{
		data: data, loadings: known.loadings, mean: float32(mean), deviation: float32(deviation),
		precision: firstPrecision, random: rand.New(rand.NewPCG(seed, uint64(data.Len()))),
	}
	ratings := data.Ratings.WithValues(make([]float32, data.Ratings.Len()))
	if deviation > 0 {
		for at, rating := range data.Ratings.Value {
			ratings.Value[at] = float32((float64(rating) - mean) / deviation)
		}
	}
	c.users = newSide(ratings, known.users, rank, c.random)
	c.items = newSide(ratings.Transpose(), known.items, rank, c.random)
	return c, nil
}

func newSide(ratings *dataset.Matrix, features linalg.Dense, rank int, random *rand.Rand) *side {
	n := ratings.Rows()
	s := &side{
		ratings: ratings, counts: make([]float32, n), trust: slices.Repeat([]float32{1}, n),
		draw: linalg.NewDense(n, rank), expected: linalg.NewDense(n, rank),
	}
	for r := range n {
		if s.counts[r] = float32(ratings.Row(r).Len()); s.counts[r] > 0 {
			row := s.draw.Row(r)
			for k := range row {
				row[k] = firstSpread * float32(random.NormFloat64())
			}
			row[0] *= firstBiasSpread / firstSpread
		}
	}
	s.prior = newPrior(features, s.counts)
	return s
}

// state is what a chain over more of the same users' and items' ratings needs to go on.
type state struct {
	userDraw, itemDraw   linalg.Dense
	userTrust, itemTrust []float32
	precision            float32
	sweeps               int
}

func (c *chain) state() state {
	return state{c.users.draw, c.items.draw, c.users.trust, c.items.trust, c.precision, c.sweeps}
}

func (c *chain) resume(from state) {
	copy(c.users.draw.Data, from.userDraw.Data)
	copy(c.items.draw.Data, from.itemDraw.Data)
	copy(c.users.trust, from.userTrust)
	copy(c.items.trust, from.itemTrust)
	c.precision, c.sweeps = from.precision, from.sweeps
}

func (c *chain) sweep(ctx context.Context) error {
	c.update(ctx, c.users, c.items)
	c.update(ctx, c.items, c.users)
	c.sweeps++
	return ctx.Err()
}

// update draws one side's prior, then each of its rows, then the precision, all given the other side.
func (c *chain) update(ctx context.Context, s, other *side) {
	s.prior.draw(s.draw, c.random)
	// While they are regressors, the other side's rows hold 1 in place of their bias.
	biases := slices.Repeat([]float32{1}, other.draw.Rows)
	swapBiases(other.draw, biases)
	defer swapBiases(other.draw, biases)

	shifts, squares, seed := s.prior.shifts(), make([]float32, s.draw.Rows), c.random.Uint64()
	newSampler := func() *rowSampler {
		w := &rowSampler{side: s, other: other, otherBiases: biases, precision: c.precision, settled: c.sweeps >= settlingSweeps}
		w.random, w.noise = rand.New(&w.source), make([]float32, s.draw.Cols)
		return w
	}
	parallel.ForWith(s.draw.Rows, 32, newSampler, func(w *rowSampler, lo, hi int) {
		for r := lo; r < hi && ctx.Err() == nil; r++ {
			w.source.Seed(seed, dataset.Mix(uint64(r)))
			squares[r] = w.sample(r, shifts.Row(r))
		}
	})

	n := float64(s.ratings.Len())
	total := leastNoise * n
	for _, part := range squares {
		total += float64(part)
	}
	c.precision = float32(distuv.Gamma{Alpha: 1 + n/2, Beta: 1 + total/2, Src: c.random}.Rand())
}

func swapBiases(factors linalg.Dense, biases []float32) {
	for r := range biases {
		row := factors.Row(r)
		row[0], biases[r] = biases[r], row[0]
	}
}

// rowSampler is one worker's view of an update.
type rowSampler struct {
	*side
	other       *side
	otherBiases []float32
	precision   float32
	settled     bool

	source        rand.PCG
	random        *rand.Rand
	system        linalg.Normal
	noise, buffer []float32
}

// sample draws row r's factors and trust, and returns the sum of its squared errors, weighted by trust.
func (w *rowSampler) sample(r int, shift []float32) float32 {
	row, draw, expected := w.ratings.Row(r), w.draw.Row(r), w.expected.Row(r)
	n := row.Len()
	w.buffer = slices.Grow(w.buffer[:0], 3*n)
	weights, targets, fits := w.buffer[:n], w.buffer[n:2*n], w.buffer[2*n:3*n]
	own, otherTrust, otherBiases := w.precision*w.trust[r], w.other.trust, w.otherBiases
	for j, o := range row.Index {
		weight := own * otherTrust[o]
		weights[j], targets[j] = weight, weight*(row.Value[j]-otherBiases[o])
	}
	w.system.Reset(w.prior.precision.Data, shift)
	w.system.Add(w.other.draw, row.Index, weights, targets)
	if !w.system.Solve(expected) || n == 0 {
		return 0
	}

	for k := range w.noise {
		w.noise[k] = float32(w.random.NormFloat64())
	}
	w.system.Spread(w.noise)
	carried, fresh := float32(0), float32(1)
	if w.settled {
		carried, fresh = carriedShare, freshShare
	}
	for k, mean := range expected {
		draw[k] = mean + carried*(draw[k]-mean) + fresh*w.noise[k]
	}

	kernel.ScanRows(draw, w.other.draw.Data, row.Index, fits)
	var squares float32
	for j, o := range row.Index {
		miss := row.Value[j] - otherBiases[o] - fits[j]
		squares += otherTrust[o] * miss * miss
	}
	if w.settled {
		trust := distuv.Gamma{Alpha: trustShape + float64(n)/2, Beta: trustShape + float64(w.precision*squares)/2, Src: &w.source}
		w.trust[r] = float32(trust.Rand())
	}
	return w.trust[r] * squares
}
