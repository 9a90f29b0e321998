package measure

import (
	"math"

	"github.com/usher-rec/usher/pkg/snapshot"
)

// Confusion counts held-out ratings by whether they were likes, and whether they were predicted to be.
type Confusion struct{ Hits, FalseAlarms, Misses, Rejections int }

// Confusion takes a rating or a prediction of at least relevant for a like.
func (r Ratings) Confusion(relevant float32) Confusion {
	var c Confusion
	for i, actual := range r.Actual {
		switch liked, called := actual >= relevant, r.Predicted[i] >= relevant; {
		case liked && called:
			c.Hits++
		case called:
			c.FalseAlarms++
		case liked:
			c.Misses++
		default:
			c.Rejections++
		}
	}
	return c
}

// Plus pools two sets of ratings.
func (c Confusion) Plus(d Confusion) Confusion {
	return Confusion{c.Hits + d.Hits, c.FalseAlarms + d.FalseAlarms, c.Misses + d.Misses, c.Rejections + d.Rejections}
}

// CallingAll is the result of predicting a like every time: the F that a model has to beat.
func (c Confusion) CallingAll() Confusion {
	return Confusion{Hits: c.Hits + c.Misses, FalseAlarms: c.FalseAlarms + c.Rejections}
}

// Precision is the share of predicted likes that were likes.
func (c Confusion) Precision() snapshot.Estimate { return share(c.Hits, c.Hits+c.FalseAlarms) }

// Recall is the share of likes that were predicted.
func (c Confusion) Recall() snapshot.Estimate { return share(c.Hits, c.Hits+c.Misses) }

// F is the harmonic mean of precision and recall.
func (c Confusion) F() snapshot.Estimate {
	// F = 2J / (1 + J), where Jaccard's J is a plain share, whose standard error is known.
	j := share(c.Hits, c.Hits+c.FalseAlarms+c.Misses)
	j.Value, j.StdErr = 2*j.Value/(1+j.Value), 2*j.StdErr/((1+j.Value)*(1+j.Value))
	return j
}

func share(part, whole int) snapshot.Estimate {
	if whole == 0 {
		return snapshot.Estimate{}
	}
	p := float64(part) / float64(whole)
	return snapshot.Estimate{Value: p, StdErr: math.Sqrt(p * (1 - p) / float64(max(whole-1, 1))), Count: whole}
}
