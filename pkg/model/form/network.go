package form

import (
	"fmt"
	"iter"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/model"
)

// Network scores an item as its baseline score plus Spread times the mean of some perceptrons. It
// cannot fold in.
type Network struct {
	Baseline    model.Model
	Spread      float32
	Perceptrons []Perceptron
}

// Parts yields each perceptron as a model of its own, named for its number of hidden layers: m1, m2
// and so on.
func (n *Network) Parts() iter.Seq2[string, model.Model] {
	return func(yield func(string, model.Model) bool) {
		for i, p := range n.Perceptrons {
			part := &Network{Baseline: n.Baseline, Spread: n.Spread, Perceptrons: n.Perceptrons[i : i+1]}
			if !yield(fmt.Sprintf("m%d", len(p.Layers)-1), part) {
				return
			}
		}
	}
}

// For implements model.Model.
func (n *Network) For(q model.Query, scratch *model.Scratch) model.Scorer {
	return &networkScorer{Network: n, baseline: n.Baseline.For(q, scratch), user: q.User, scratch: scratch}
}

// networkTile is how many items go through the layers together: few enough to stay in the L1 cache.
const networkTile = 48

type networkScorer struct {
	*Network
	baseline model.Scorer
	user     int32
	scratch  *model.Scratch

	users, items []int32
	in, out      []float32
}

func (s *networkScorer) Score(items []int32, out []float32) {
	s.baseline.Score(items, out)
	if s.user < 0 {
		return
	}
	if items != nil {
		out = out[:len(items)]
	}
	s.reserve(min(len(out), networkTile))
	for lo := 0; lo < len(out); lo += networkTile {
		tile := s.items[:min(networkTile, len(out)-lo)]
		if items != nil {
			copy(tile, items[lo:])
		} else {
			for j := range tile {
				tile[j] = int32(lo + j)
			}
		}
		for i := range s.Perceptrons {
			kernel.Axpy(s.Spread/float32(len(s.Perceptrons)), s.run(&s.Perceptrons[i], tile), out[lo:lo+len(tile)])
		}
	}
}

// reserve makes room for a tile of n items.
func (s *networkScorer) reserve(n int) {
	if n <= len(s.items) {
		return
	}
	widest := 0
	for _, p := range s.Perceptrons {
		for _, layer := range p.Layers {
			widest = max(widest, layer.Weights.Rows)
		}
	}
	s.users, s.items = s.scratch.Ints(n), s.scratch.Ints(n)
	s.in, s.out = s.scratch.DirtyFloats(n*widest), s.scratch.DirtyFloats(n*widest)
	for j := range s.users {
		s.users[j] = s.user
	}
}

func (s *networkScorer) run(p *Perceptron, items []int32) []float32 {
	n, in, out := len(items), s.in, s.out
	p.Merge(s.users[:n], items, in)
	for _, layer := range p.Hidden() {
		layer.Rectify(n, in, out)
		in, out = out, in
	}
	p.Output(in, out[:n])
	return out[:n]
}

// Encode implements model.Model.
func (n *Network) Encode() (string, model.Arrays) {
	arrays := model.Arrays{"spread": {Floats: []float32{n.Spread}}}
	var depths []int32
	for i, p := range n.Perceptrons {
		depths = append(depths, int32(len(p.Layers)))
		prefix := fmt.Sprintf("net%d.", i)
		arrays.PutDense(prefix+"users", p.Users)
		arrays.PutDense(prefix+"items", p.Items)
		for l, layer := range p.Layers {
			name := fmt.Sprintf("%slayer%d", prefix, l)
			arrays.PutDense(name, layer.Weights)
			arrays[name+".bias"] = model.Array{Floats: layer.Bias}
		}
	}
	arrays["depths"] = model.Array{Ints: depths}
	return networkForm, arrays
}

// mostLayers bounds the depth of a stored perceptron.
const mostLayers = 16

func decodeNetwork(s *Stored) model.Model {
	n := &Network{Baseline: s.member(model.Baseline), Spread: s.Float("spread")}
	for i, depth := range s.Ints("depths", model.AnyLength, 1, mostLayers) {
		if s.Err != nil {
			break
		}
		n.Perceptrons = append(n.Perceptrons, decodePerceptron(s, fmt.Sprintf("net%d.", i), int(depth)))
	}
	s.Require(len(n.Perceptrons) > 0, "depths", "there are no networks")
	return n
}

func decodePerceptron(s *Stored, prefix string, depth int) Perceptron {
	p := Perceptron{Users: s.Dense(prefix+"users", s.Data.Users.Len()), Items: s.Dense(prefix+"items", s.Data.FittedItems())}
	factors := p.Users.Cols
	s.Require(factors > 0 && factors == p.Items.Cols, prefix+"users", "its rank is 0 or differs from the items'")
	inputs := len(s.Arrays[prefix+"layer0"].Floats) / max(s.Int(prefix+"layer0.cols", 1, model.MaxRank), 1)
	s.Require(slices.Contains([]int{factors, 2 * factors}, inputs), prefix+"layer0", "it does not fit the embeddings")
	for l := range depth {
		name := fmt.Sprintf("%slayer%d", prefix, l)
		weights := s.Dense(name, inputs)
		inputs = weights.Cols
		s.Require(inputs > 0, name, "it has no units")
		p.Layers = append(p.Layers, Layer{Weights: weights, Bias: s.Floats(name+".bias", inputs)})
	}
	s.Require(inputs == 1, prefix+"layer0", "the last layer does not give one score")
	return p
}
