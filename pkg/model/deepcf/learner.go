package deepcf

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/compute/optim"
	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/model/form"
)

// learner trains one network.
type learner struct {
	options *Options
	shape   shape
	data    samples
	random  *rand.Rand

	users, items *embedding
	dense        *optim.Optimizer
	start        []float32 // of the dense parameters, which are held near it
	now          *point
	anchor       *point // nil outside a round of variance reduction

	window []*batch // consecutive batches, whose gradients at the anchor are taken side by side
	flops  float64
}

// ratings is what all the networks of a fit learn from.
type ratings struct {
	samples                // shuffled: each run of Options.Batch is a batch
	byUser, byItem []int32 // counts
}

// newLearner starts the named network afresh, or from a copy of an earlier fit if there is one.
func newLearner(o *Options, name string, data ratings, earlier *form.Perceptron, seed uint64) *learner {
	s := o.shape(name)
	l := &learner{options: o, shape: s, data: data.samples, random: rand.New(rand.NewPCG(seed, uint64(len(s))))}
	share := 0.0
	if name == dropoutNetwork {
		share = o.Dropout
	}
	l.start = s.start(o.Merge, share > 0, l.random)
	weights := linalg.Dense{Rows: 1, Cols: len(l.start), Data: slices.Clone(l.start)}
	users, items := linalg.NewDense(len(data.byUser), o.Factors), linalg.NewDense(len(data.byItem), o.Factors)
	if earlier != nil {
		copyPerceptron(&form.Perceptron{Users: users, Items: items, Layers: s.layers(weights.Data)}, earlier)
	}
	l.users, l.items = newEmbedding(o, users, data.byUser, l.random), newEmbedding(o, items, data.byItem, l.random)
	l.dense = optim.New(o.Optimizer, weights, []float32{densePace(o, s)})
	l.now = newPoint(s, users, items, weights.Data)

	// Steps run in order, so a network can use more than one core only for gradients at the anchor.
	window := 1
	if o.Optimizer.ReducesVariance() && parallel.Workers() > len(o.Networks) {
		window = 16
	}
	drop := newDropout(share, tile*slices.Max(s), l.random)
	for range window {
		l.window = append(l.window, newBatch(s, drop))
	}
	return l
}

// densePace is the dense layers' rate as a multiple of the embeddings'.
func densePace(o *Options, s shape) float32 {
	// Each further layer multiplies what one step of all the weights does to the output.
	pace := o.DenseRate * math.Pow(0.1, float64(s.hidden()-1))
	if o.Optimizer == optim.SVRG {
		pace *= 10 / float64(o.Batch) // nothing else undoes the sum over the batch
	}
	return float32(pace)
}

func copyPerceptron(to, from *form.Perceptron) {
	copy(to.Users.Data, from.Users.Data)
	copy(to.Items.Data, from.Items.Data)
	for l, layer := range from.Layers {
		copy(to.Layers[l].Weights.Data, layer.Weights.Data)
		copy(to.Layers[l].Bias, layer.Bias)
	}
}

// epoch is one pass of steps. The rate moves linearly from the first batch to the last.
type epoch struct {
	firstRate, lastRate float64
	reduced             bool // a round of variance reduction
}

// sliceRatings is about how many ratings a network trains on before its core may turn to another.
const sliceRatings = 1 << 16

// chain returns the work of an epoch.
func (l *learner) chain(e epoch) *chain {
	size := l.options.Batch
	order, key := l.random.Perm((l.data.len()+size-1)/size), l.random.Uint64()
	perSlice := max(min(sliceRatings/size, len(order)/8), 1)
	perPass := (len(order) + perSlice - 1) / perSlice
	c := &chain{slices: perPass, cost: l.gradientFlops()}
	if e.reduced {
		c.slices *= 2 // the full gradient comes first
	}
	c.run = func(slice int) {
		if e.reduced && slice == 0 {
			l.startRound()
		}
		done := slice % perPass * perSlice
		numbers := order[done:min(done+perSlice, len(order))]
		if e.reduced && slice < perPass {
			l.eachBatch(numbers, key, 1, l.addFull)
			return
		}
		l.eachBatch(numbers, key, -1, func(b *batch) {
			l.step(b, float32(e.firstRate+(e.lastRate-e.firstRate)*float64(done)/float64(len(order))))
			done++
		})
		if e.reduced && slice == c.slices-1 {
			l.endRound()
		}
	}
	return c
}

// eachBatch calls use on the numbered batches in order. Each holds sign times its gradient at the
// anchor, or zero if there is no anchor.
func (l *learner) eachBatch(numbers []int, key uint64, sign float32, use func(*batch)) {
	atAnchor := func(j, _ int) { l.window[j].addGradient(l.anchor, sign) }
	for group := range slices.Chunk(numbers, len(l.window)) {
		for j, number := range group {
			l.load(l.window[j], number, key)
		}
		if l.anchor != nil {
			parallel.For(len(group), 1, atAnchor)
		}
		for _, b := range l.window[:len(group)] {
			use(b)
		}
	}
}

func (l *learner) load(b *batch, number int, key uint64) {
	lo := number * l.options.Batch
	b.samples, b.key = l.data.slice(lo, lo+l.options.Batch), key+uint64(lo*len(l.shape))
	b.user.reset(b.users, l.users.slotOf, l.options.Factors)
	b.item.reset(b.items, l.items.slotOf, l.options.Factors)
	b.dense.Samples[0] = float32(b.len())
	clear(b.dense.Data)
	if l.anchor != nil {
		l.flops += float64(b.len()) * l.gradientFlops()
	}
}

func (l *learner) addFull(b *batch) {
	l.users.AddFull(b.user.Gradient)
	l.items.AddFull(b.item.Gradient)
	l.dense.AddFull(b.dense)
}

func (l *learner) step(b *batch, rate float32) {
	b.addGradient(l.now, 1)
	l.users.step(b.user.Gradient, rate)
	l.items.step(b.item.Gradient, rate)

	hold := float32(l.options.Hold) * float32(b.len())
	kernel.Axpy(hold, l.dense.X.Data, b.dense.Data)
	kernel.Axpy(-hold, l.start, b.dense.Data)
	l.dense.Step(b.dense, rate)
	l.now.transpose()

	const penaltyFlops = 2
	moved := len(b.user.Data) + len(b.item.Data) + len(b.dense.Data)
	l.flops += float64(b.len())*l.gradientFlops() + float64(moved)*(l.dense.StepFlops()+penaltyFlops)
}

func (l *learner) startRound() {
	l.anchor = newPoint(l.shape, l.users.StartRound(), l.items.StartRound(), l.dense.StartRound().Data)
}

func (l *learner) endRound() {
	l.users.EndRound()
	l.items.EndRound()
	l.dense.EndRound()
	l.now.transpose()
	l.anchor = nil
}

// diverged reports whether the parameters have grown beyond all reason, or are not numbers.
func (l *learner) diverged() bool {
	const mostMeanSquare = 100
	return slices.ContainsFunc([][]float32{l.users.X.Data, l.items.X.Data, l.dense.X.Data}, func(x []float32) bool {
		return !(kernel.Dot(x, x) <= mostMeanSquare*float32(len(x)))
	})
}

// gradientFlops is the arithmetic of one rating's gradient: a multiply and an add for each dense
// parameter going forward and two of each going back, and likewise for the merge.
func (l *learner) gradientFlops() float64 { return 6 * float64(len(l.start)+l.options.Factors) }
