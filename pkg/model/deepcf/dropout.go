package deepcf

import (
	"math/rand/v2"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/dataset"
)

// dropout zeroes some outputs and scales up the rest. A mask is a window at a random place in one
// shuffled ring, which costs far less than a draw for each unit.
type dropout struct {
	scale float32
	ring  []float32 // ringSize values and then the first of them again, a window's worth; nil drops nothing
}

const ringSize = 1 << 13

func newDropout(share float64, window int, random *rand.Rand) dropout {
	dropped := int(share * ringSize) // below ringSize, as the share is below 1
	d := dropout{scale: ringSize / float32(ringSize-dropped)}
	if dropped == 0 {
		return d
	}
	d.ring = make([]float32, ringSize+window)
	for _, at := range random.Perm(ringSize)[dropped:] {
		for ; at < len(d.ring); at += ringSize {
			d.ring[at] = d.scale
		}
	}
	return d
}

// apply masks outputs; the same key gives the same mask.
func (d dropout) apply(key uint64, outputs []float32) {
	if d.ring != nil {
		kernel.Multiply(d.ring[dataset.Mix(key)%ringSize:], outputs)
	}
}
