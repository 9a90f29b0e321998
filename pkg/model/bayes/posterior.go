package bayes

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/model/form"
)

// rampSweeps is how many sweeps pass before each counts in full: the first are still settling.
const rampSweeps = 20

// foldInWeight discounts a folded-in rating. Fold-in takes the items' mean factors for their true ones,
// and the difference is more noise.
const foldInWeight = 0.65

// estimate predicts standardised ratings as itemBias + users·itemsᵀ, and holds the users' prior.
type estimate struct {
	users, items            linalg.Dense
	itemBias, itemPrecision []float32
	weights, covariance     linalg.Dense
}

// estimate returns the latest sweep's conditional means, which are less noisy than its draws. The
// average user is moved into the item biases, where it costs no rank.
func (c *chain) estimate() estimate {
	e := estimate{
		users: clone(c.users.expected), items: clone(c.items.expected),
		itemBias: slices.Repeat([]float32{1}, c.items.draw.Rows), itemPrecision: make([]float32, c.items.draw.Rows),
		weights: clone(c.users.prior.weights), covariance: c.users.prior.covariance,
	}
	swapBiases(e.items, e.itemBias)
	kernel.Axpy(c.precision, c.items.trust, e.itemPrecision)

	average := c.users.average(e.users)
	for user := range e.users.Rows {
		kernel.Axpy(-1, average, e.users.Row(user))
	}
	kernel.Axpy(-1, average, e.weights.Row(constantFeature))
	for item := range e.itemBias {
		e.itemBias[item] += kernel.Dot(average, e.items.Row(item))
	}
	return e
}

// average returns the mean of a table's rows, each counted by its ratings.
func (s *side) average(table linalg.Dense) []float32 {
	counts := linalg.Dense{Rows: table.Rows, Cols: 1, Data: s.counts}
	return scaled(linalg.TransposeMul(counts, table), 1/float32(max(s.ratings.Len(), 1))).Data
}

// posterior is the running mean of the sweeps' predictions. Their factors cannot simply be averaged,
// since they drift through rotations that predict the same. So each sweep's product is mixed into the
// mean, and one round of alternating least squares brings that back to the same rank.
type posterior struct {
	estimate
	sweeps int
	weight float32
}

func (p *posterior) add(c *chain) {
	next := c.estimate()
	p.sweeps++
	weight := float32(min(p.sweeps, rampSweeps))
	p.weight += weight
	if p.sweeps == 1 {
		p.estimate = next
		return
	}
	share := weight / p.weight
	mix(p.itemBias, next.itemBias, share)
	mix(p.itemPrecision, next.itemPrecision, share)

	turn := newBasis(p.items, c.items.counts).express(next.items)
	users := linalg.Mul(next.users, turn)
	mix(users.Data, p.users.Data, 1-share)
	mix(p.weights.Data, linalg.Mul(next.weights, turn).Data, share)
	mix(p.covariance.Data, linalg.TransposeMul(turn, linalg.Mul(next.covariance, turn)).Data, share)

	basis := newBasis(users, c.users.counts)
	items := linalg.Mul(p.items, basis.express(p.users))
	mix(items.Data, linalg.Mul(next.items, basis.express(next.users)).Data, share)
	p.users, p.items = users, items
}

// mix moves mean a share of the way to next.
func mix(mean, next []float32, share float32) {
	for i, v := range next {
		mean[i] += share * (v - mean[i])
	}
}

// basis is a table B, ready for least squares in which each row counts by its ratings.
type basis struct {
	weighted linalg.Dense
	gram     *mat.Cholesky
}

func newBasis(table linalg.Dense, counts []float32) basis {
	weighted := clone(table)
	scaleRows(weighted, counts)
	return basis{weighted, factorise(widen(linalg.TransposeMul(weighted, table)))}
}

// express returns the G for which B·Gᵀ is nearest to table. Then x·tableᵀ is nearest to (x·G)·Bᵀ.
func (b basis) express(table linalg.Dense) linalg.Dense {
	return narrow(solve(b.gram, widen(linalg.TransposeMul(b.weighted, table))).T())
}

// factors returns the mean on the data's own scale, in new memory.
func (p *posterior) factors(c *chain) *form.Factors {
	biases := slices.Repeat([]float32{c.mean}, len(p.itemBias))
	kernel.Axpy(c.deviation, p.itemBias, biases)
	weights := make([]float32, len(p.itemPrecision))
	kernel.Axpy(foldInWeight, p.itemPrecision, weights)
	precision := narrow(invert(factorise(widen(p.covariance))))
	shifts := linalg.Mul(scaled(p.weights, c.deviation), precision)
	byDirection := linalg.Dense{Rows: c.loadings.Cols, Cols: shifts.Cols, Data: shifts.Data[firstDirection*shifts.Cols:]}
	pull := &form.Pull{Activity: shifts.Row(activityFeature), Items: linalg.Mul(c.loadings, byDirection)}
	pull.Fewest, pull.Usual = int(form.LengthsOf(c.data).Shortest), c.items.average(pull.Items)
	return &form.Factors{
		Users: scaled(p.users, c.deviation), Items: clone(p.items), ItemBias: biases,
		FoldIn: &form.FoldIn{
			Precision: precision.Data, Shift: shifts.Row(constantFeature), Weights: weights, Trained: c.data, Pull: pull,
		},
	}
}
