package deepcf

import (
	"slices"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/compute/optim"
	"github.com/usher-rec/usher/pkg/model/form"
)

// point is a value of all of one network's parameters, at which gradients are taken.
type point struct {
	form.Perceptron
	backward []linalg.Dense // each layer's weights, transposed
}

func newPoint(s shape, users, items linalg.Dense, weights []float32) *point {
	p := &point{Perceptron: form.Perceptron{Users: users, Items: items, Layers: s.layers(weights)}}
	for _, layer := range p.Layers {
		p.backward = append(p.backward, linalg.NewDense(layer.Weights.Cols, layer.Weights.Rows))
	}
	p.transpose()
	return p
}

// transpose must follow every change to the weights.
func (p *point) transpose() {
	for l, layer := range p.Layers {
		to, inputs := p.backward[l].Data, layer.Weights.Rows
		for input := range inputs {
			for unit, weight := range layer.Weights.Row(input) {
				to[unit*inputs+input] = weight
			}
		}
	}
}

// tile is how many samples go forward and back together: few enough to stay in the L1 cache.
const tile = 48

// batch is some samples and the sum of their gradients.
type batch struct {
	samples
	dropout dropout
	key     uint64 // picks the units dropped, so that every gradient of the batch drops the same

	user, item touched
	dense      optim.Gradient
	layers     []form.Layer // dense.Data, layer by layer

	outputs      [][]float32 // the merge's and each hidden layer's, for one tile
	delta, spare []float32
}

func newBatch(s shape, d dropout) *batch {
	b := &batch{dropout: d, dense: optim.Gradient{Rows: []int32{0}, Samples: []float32{0}, Data: make([]float32, s.weights())}}
	b.layers = s.layers(b.dense.Data)
	for _, width := range s[:len(s)-1] {
		b.outputs = append(b.outputs, make([]float32, tile*width))
	}
	b.delta, b.spare = make([]float32, tile*slices.Max(s)), make([]float32, tile*slices.Max(s))
	return b
}

// touched is the gradient of the embeddings that a batch uses.
type touched struct {
	optim.Gradient
	slots []int32 // each sample's place in Rows
}

// reset makes t a zero gradient on the given rows. SlotOf has a zero for each row of the table, and is
// left that way.
func (t *touched) reset(rows, slotOf []int32, factors int) {
	n := len(rows)
	distinct, samples, slots := zeros(t.Rows, n), zeros(t.Samples, n), zeros(t.slots, n)
	var found int32
	for j, row := range rows { // without a branch that repeats would make unpredictable
		distinct[found] = row
		slot, next := slotOf[row], found+1 // counted from 1
		if slot == 0 {
			slot, found = next, next
		}
		slotOf[row], slots[j] = slot, slot-1
	}
	for j, slot := range slots {
		samples[slot]++
		slotOf[rows[j]] = 0
	}
	t.Rows, t.Samples, t.slots, t.Data = distinct[:found], samples[:found], slots, zeros(t.Data, int(found)*factors)
}

func zeros[T any](buffer []T, n int) []T { return append(buffer[:0], make([]T, n)...) }

// addGradient adds sign times the gradient at p of half the batch's squared error.
func (b *batch) addGradient(p *point, sign float32) {
	for lo := 0; lo < b.len(); lo += tile {
		part := b.slice(lo, lo+tile)
		misses := b.delta[:part.len()]
		b.forward(p, part, lo, misses)
		for j, target := range part.targets {
			misses[j] = sign * (misses[j] - target)
		}
		b.unmerge(p, part, lo, b.backward(p, part.len()))
	}
}

func (b *batch) forward(p *point, part samples, lo int, scores []float32) {
	p.Merge(part.users, part.items, b.outputs[0])
	for l, layer := range p.Hidden() {
		out := b.outputs[l+1][:part.len()*len(layer.Bias)]
		layer.Rectify(part.len(), b.outputs[l], out)
		b.drop(lo, l, out)
	}
	p.Output(b.outputs[len(b.outputs)-1], scores)
}

// drop applies dropout to a layer's outputs for the tile that starts at sample lo.
func (b *batch) drop(lo, layer int, outputs []float32) {
	b.dropout.apply(b.key+uint64(lo*len(b.layers)+layer), outputs)
}

// backward takes the errors of n samples, in b.delta, through the layers, and returns the gradient
// of their merged embeddings.
func (b *batch) backward(p *point, n int) []float32 {
	delta, below := b.delta, b.spare
	var total float32
	for _, miss := range delta[:n] {
		total += miss
	}
	b.layers[len(b.layers)-1].Bias[0] += total
	for l := len(b.layers) - 1; l >= 0; l-- {
		in, weights := b.outputs[l], b.layers[l].Weights
		inputs, units := weights.Rows, weights.Cols
		if units == 1 { // the same product transposed, since long rows are faster
			kernel.Gemm(kernel.Add, 1, inputs, n, delta, n, 1, in, inputs, weights.Data, inputs)
		} else {
			kernel.Gemm(kernel.Add, inputs, units, n, in, 1, inputs, delta, units, weights.Data, units)
		}
		kernel.Gemm(kernel.Assign, n, inputs, units, delta, units, 1, p.backward[l].Data, inputs, below, inputs)
		if l > 0 {
			kernel.Gate(b.dropout.scale, b.outputs[l], below[:n*inputs], b.layers[l-1].Bias)
		}
		delta, below = below, delta
	}
	return delta
}

// unmerge passes the gradient of merged embeddings on to the embeddings.
func (b *batch) unmerge(p *point, part samples, lo int, merged []float32) {
	n, factors := part.len(), p.Users.Cols
	user := kernel.Rows{Data: b.user.Data, Index: b.user.slots[lo : lo+n]}
	item := kernel.Rows{Data: b.item.Data, Index: b.item.slots[lo : lo+n]}
	if p.Concatenates() {
		for j := range n {
			kernel.Axpy(1, merged[2*j*factors:][:factors], user.Data[int(user.Index[j])*factors:][:factors])
			kernel.Axpy(1, merged[(2*j+1)*factors:][:factors], item.Data[int(item.Index[j])*factors:][:factors])
		}
		return
	}
	kernel.MulAddRows(factors, n, kernel.Rows{Data: merged}, kernel.Rows{Data: p.Items.Data, Index: part.items}, user)
	kernel.MulAddRows(factors, n, kernel.Rows{Data: merged}, kernel.Rows{Data: p.Users.Data, Index: part.users}, item)
}
