// Package optim holds stochastic gradient methods: Adagrad (Duchi, Hazan and Singer, 2011), RMSProp,
// Adam (Kingma and Ba, 2015), SVRG (Johnson and Zhang, 2013) and AdaMVRGO (Chetana and Seetha, 2023),
// which is Adam driven by SVRG's gradient.
//
// Parameters are the rows of a table, and a step touches only the rows that its batch uses. Each row
// keeps its own moments and count of steps. Dense parameters are a table of one row.
package optim

import (
	"math"
	"slices"
	"sync"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
)

// Method names a way to turn gradients into steps.
type Method string

// The methods.
const (
	Adagrad  Method = "adagrad"
	RMSProp  Method = "rmsprop"
	Adam     Method = "adam"
	SVRG     Method = "svrg"
	AdaMVRGO Method = "adamvrgo"
)

// Methods lists every method.
func Methods() []Method { return []Method{Adagrad, RMSProp, Adam, SVRG, AdaMVRGO} }

// ReducesVariance reports whether the method works in rounds: see [Optimizer.StartRound].
func (m Method) ReducesVariance() bool { return m == SVRG || m == AdaMVRGO }

const (
	beta1, beta2 = 0.9, 0.999
	rmsDecay     = 0.9
	epsilon      = 1e-8
)

// moments returns how the method averages gradients; false if it steps by the gradient itself.
func (m Method) moments() (kernel.Moments, bool) {
	switch m {
	case Adagrad:
		return kernel.Moments{AddFirst: 1, KeepSecond: 1, AddSecond: 1, Epsilon: epsilon}, true
	case RMSProp:
		return kernel.Moments{AddFirst: 1, KeepSecond: rmsDecay, AddSecond: 1 - rmsDecay, Epsilon: epsilon}, true
	case Adam, AdaMVRGO:
		return kernel.Moments{
			KeepFirst: beta1, AddFirst: 1 - beta1, KeepSecond: beta2, AddSecond: 1 - beta2, Epsilon: epsilon,
		}, true
	default:
		return kernel.Moments{}, false
	}
}

// corrections holds Adam's bias correction √(1−β₂ᵗ)/(1−β₁ᵗ) at index t−1, until it rounds to 1.
var corrections = sync.OnceValue(func() []float32 {
	var table []float32
	for t, last := 1.0, float32(0); last != 1; t++ {
		last = float32(math.Sqrt(1-math.Pow(beta2, t)) / (1 - math.Pow(beta1, t)))
		table = append(table, last)
	}
	return table
})

// Gradient is the sum of a batch's gradients, on the rows that its samples use.
type Gradient struct {
	Rows    []int32   // distinct
	Samples []float32 // how many samples use each of them
	Data    []float32 // a row of the gradient for each of them
}

// Optimizer updates one table in place. It is used by one goroutine at a time.
type Optimizer struct {
	// X is the parameters.
	X linalg.Dense

	method        Method
	pace          []float32
	first, second []float32
	steps         []int32
	round         round
	weights       []float32 // scratch: one for each row of a gradient
}

// New returns an optimizer of x. The rate of row r is multiplied by pace[r].
func New(method Method, x linalg.Dense, pace []float32) *Optimizer {
	o := &Optimizer{X: x, method: method, pace: pace, steps: make([]int32, x.Rows)}
	if _, adaptive := method.moments(); adaptive {
		o.first, o.second = make([]float32, len(x.Data)), make([]float32, len(x.Data))
	}
	return o
}

// Step moves the rows of g against it. Within a round, g must be the batch's gradient at X less its
// gradient at the anchor, and Step turns it into the variance-reduced gradient.
func (o *Optimizer) Step(g Gradient, rate float32) {
	if o.round.open {
		o.addShare(g)
		o.settle(g.Rows)
		o.round.steps++
	}
	rates := o.scratch(len(g.Rows))
	for j, row := range g.Rows {
		rates[j] = -rate * o.pace[row]
	}
	if o.method == Adam || o.method == AdaMVRGO {
		table := corrections()
		for j, row := range g.Rows {
			t := o.steps[row]
			rates[j] *= table[t]
			o.steps[row] = min(t+1, int32(len(table)-1))
		}
	}
	x := kernel.Rows{Data: o.X.Data, Index: g.Rows}
	if moments, adaptive := o.method.moments(); adaptive {
		kernel.AdaptRows(o.X.Cols, moments, rates, g.Data, o.first, o.second, x)
	} else {
		kernel.AxpyRows(o.X.Cols, rates, kernel.Rows{Data: g.Data}, x)
	}
}

// StepFlops is the arithmetic that Step now spends on each parameter that it moves.
func (o *Optimizer) StepFlops() float64 {
	flops := map[Method]float64{Adagrad: 7, RMSProp: 9, Adam: 12, SVRG: 2, AdaMVRGO: 12}[o.method]
	if o.round.open {
		flops += 4
	}
	return flops
}

func (o *Optimizer) scratch(n int) []float32 {
	o.weights = slices.Grow(o.weights[:0], n)[:n]
	return o.weights
}
