package deepcf

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/parallel"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// samples are ratings, each as what the networks should give for it.
type samples struct {
	users, items []int32
	targets      []float32
}

// residuals returns each rating less a model's score for it.
func residuals(ratings *dataset.Matrix, trained *dataset.Dataset, m model.Model) samples {
	s := samples{make([]int32, ratings.Len()), slices.Clone(ratings.Index), make([]float32, ratings.Len())}
	parallel.ForWith(ratings.Rows(), 256, model.NewScratch, func(scratch *model.Scratch, lo, hi int) {
		for user := lo; user < hi; user++ {
			row, at := ratings.Row(user), int(ratings.Starts[user])
			if row.Len() == 0 {
				continue
			}
			scratch.Reset()
			m.For(model.StoredQuery(trained, int32(user)), scratch).Score(row.Index, s.targets[at:at+row.Len()])
			for j, rating := range row.Value {
				s.users[at+j], s.targets[at+j] = int32(user), rating-s.targets[at+j]
			}
		}
	})
	return s
}

func (s samples) len() int { return len(s.targets) }

// slice returns the samples from lo up to hi, or to the end if that comes first.
func (s samples) slice(lo, hi int) samples {
	hi = min(hi, s.len())
	return samples{s.users[lo:hi], s.items[lo:hi], s.targets[lo:hi]}
}

// standardise divides the targets by their root mean square, and returns it.
func (s samples) standardise() (spread float32) {
	squares := 0.0
	for _, t := range s.targets {
		squares += float64(t) * float64(t)
	}
	spread = float32(math.Sqrt(squares / float64(max(s.len(), 1))))
	if spread > 0 {
		for j := range s.targets {
			s.targets[j] /= spread
		}
	}
	return spread
}

func (s samples) shuffle(random *rand.Rand) {
	random.Shuffle(s.len(), func(i, j int) {
		s.users[i], s.users[j] = s.users[j], s.users[i]
		s.items[i], s.items[j] = s.items[j], s.items[i]
		s.targets[i], s.targets[j] = s.targets[j], s.targets[i]
	})
}
