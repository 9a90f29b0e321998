package deepcf

import (
	"math/rand/v2"

	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/model/form"
)

// shape is the size of a network's merged input, of each hidden layer, and of its output.
type shape []int

func (s shape) hidden() int { return len(s) - 2 }

// weights is the number of dense parameters.
func (s shape) weights() int {
	total := 0
	for l, units := range s[1:] {
		total += (s[l] + 1) * units
	}
	return total
}

// layers lays the dense layers out in one block of s.weights() numbers, which they share.
func (s shape) layers(block []float32) []form.Layer {
	layers := make([]form.Layer, len(s)-1)
	for l, units := range s[1:] {
		size := s[l] * units
		layers[l] = form.Layer{Weights: linalg.Dense{Rows: s[l], Cols: units, Data: block[:size]}, Bias: block[size : size+units]}
		block = block[size+units:]
	}
	return layers
}

// start returns dense parameters with which the network is close to a dot product. Trained from a
// random start, its layers either overfit or, under weight decay, fall to zero.
//
// Units come in pairs that are read with opposite signs. The first layer's pairs share out the factors.
// Every later pair carries the whole sum x as relu(x) − relu(−x), so that dropout's noise averages out.
func (s shape) start(merge Merge, dropout bool, random *rand.Rand) []float32 {
	block := make([]float32, s.weights())
	layers := s.layers(block)
	readout := startFirst(layers[0].Weights, merge, dropout)
	for _, layer := range layers[1:] {
		next := make([]float32, layer.Weights.Cols)
		for unit := range next {
			for input, weight := range readout {
				layer.Weights.Row(input)[unit] = sign(unit) * weight
			}
			next[unit] = 2 * sign(unit) / float32(len(next))
		}
		readout = next
	}
	for _, layer := range layers {
		addNoise(layer.Weights.Data, 0.001, random) // so that like units can part
	}
	return block
}

func sign(unit int) float32 { return float32(1 - unit%2*2) }

// startFirst fills the first layer, and returns the weights on its units that give the sum.
func startFirst(weights linalg.Dense, merge Merge, dropout bool) (readout []float32) {
	const (
		// Under dropout a pair keeps this much of its own factors, and takes the rest from the mean of
		// all. Otherwise a factor would be lost whenever its one unit is dropped.
		ownUnderDropout = 0.25
		// Over a concatenation, relu(u+v) − relu(u−v) is v plus the lesser of |u| and |v| with the sign of
		// u·v. This scale brings that near u·v for embeddings of the usual size.
		concatenationScale = 0.35
	)
	factors, pairs := weights.Rows, weights.Cols/2
	if merge == Concatenation {
		factors /= 2
	}
	groups := min(factors, pairs)
	for unit := range weights.Cols {
		group := unit / 2 % groups
		for factor := range factors {
			var own float32
			if factor%groups == group {
				own = 1
			}
			switch {
			case merge == Concatenation:
				weights.Row(factor)[unit] = concatenationScale * own
				weights.Row(factors + factor)[unit] = concatenationScale * own * sign(unit)
			case dropout:
				weights.Row(factor)[unit] = sign(unit) * (ownUnderDropout*own + (1-ownUnderDropout)/float32(groups))
			default:
				weights.Row(factor)[unit] = sign(unit) * own
			}
		}
		copies := (pairs - group + groups - 1) / groups
		readout = append(readout, sign(unit)/float32(copies))
	}
	return readout
}

func addNoise(values []float32, deviation float64, random *rand.Rand) {
	for i := range values {
		values[i] += float32(deviation * random.NormFloat64())
	}
}
