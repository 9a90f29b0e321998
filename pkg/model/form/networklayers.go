package form

import (
	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
)

// Perceptron merges a user's and an item's embeddings and feeds them to rectified layers and then to
// one linear unit. Its methods are the forward pass, of training and serving alike. They work on a row
// for each pair, and no row depends on the others.
type Perceptron struct {
	Users, Items linalg.Dense
	Layers       []Layer
}

// Layer is a dense layer.
type Layer struct {
	Weights linalg.Dense // inputs × units
	Bias    []float32
}

// Concatenates reports whether the merge is the concatenation, not the element-wise product.
func (p *Perceptron) Concatenates() bool { return p.Layers[0].Weights.Rows > p.Users.Cols }

// Hidden returns all layers but the last.
func (p *Perceptron) Hidden() []Layer { return p.Layers[:len(p.Layers)-1] }

// Merge writes the first layer's input.
func (p *Perceptron) Merge(users, items []int32, merged []float32) {
	factors := p.Users.Cols
	if p.Concatenates() {
		for j, user := range users {
			copy(merged[2*j*factors:], p.Users.Row(int(user)))
			copy(merged[(2*j+1)*factors:], p.Items.Row(int(items[j])))
		}
		return
	}
	clear(merged[:len(users)*factors])
	kernel.MulAddRows(factors, len(users), kernel.Rows{Data: p.Users.Data, Index: users},
		kernel.Rows{Data: p.Items.Data, Index: items}, kernel.Rows{Data: merged})
}

// Rectify sets n rows of out to max(0, in·Weights + Bias).
func (l Layer) Rectify(n int, in, out []float32) {
	inputs, units := l.Weights.Rows, l.Weights.Cols
	kernel.Gemm(kernel.Assign, n, units, inputs, in, inputs, 1, l.Weights.Data, units, out, units)
	kernel.Rectify(l.Bias, out[:n*units])
}

// Output applies the last layer.
func (p *Perceptron) Output(in, scores []float32) {
	last := p.Layers[len(p.Layers)-1]
	kernel.Scan(last.Weights.Data, in, scores)
	for j := range scores {
		scores[j] += last.Bias[0]
	}
}
