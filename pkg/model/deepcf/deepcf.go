// Package deepcf fits the Deep CF ensemble (Chetana and Seetha, 2023): the mean of three networks
// with one, two and three hidden layers, each over its own user and item embeddings. Here they fit
// what the baseline leaves unexplained, scaled to unit size, so the options suit any rating scale.
package deepcf

import (
	"slices"

	"github.com/usher-rec/usher/pkg/compute/optim"
	"github.com/usher-rec/usher/pkg/model"
)

// Spec describes the model to the catalog.
func Spec() model.Spec {
	return model.Spec{
		Name: "deepcf", Summary: "the mean of three neural networks over user and item embeddings",
		Kind: model.Rating, Needs: []string{model.Baseline},
		New: func() model.Trainer { return DefaultOptions() },
	}
}

// Merge is a way to join a user's and an item's embeddings.
type Merge string

// The merges.
const (
	Product       Merge = "product"
	Concatenation Merge = "concatenation"
)

// networkNames lists the networks by their number of hidden layers, less one.
func networkNames() []string { return []string{"m1", "m2", "m3"} }

const dropoutNetwork = "m3"

// Options are the model's settings.
type Options struct {
	Networks  []string     `json:"networks" help:"Which of m1, m2 and m3 to average."`
	Merge     Merge        `json:"merge" help:"How embeddings are joined: product or concatenation."`
	Factors   int          `json:"factors" help:"Length of an embedding; 0 sizes it to the data."`
	Widths    []int        `json:"widths" help:"Units in each hidden layer; m1 has the first, m2 the first two, m3 all three."`
	Dropout   float64      `json:"dropout" help:"Share of m3's hidden units dropped for each rating in training."`
	Optimizer optim.Method `json:"optimizer" help:"adagrad, rmsprop, adam, svrg or adamvrgo."`
	Batch     int          `json:"batch" help:"Ratings in a step."`
	Epochs    int          `json:"epochs" help:"Passes over the ratings, of which the best is kept."`
	Warmup    float64      `json:"warmup" help:"Share of the epochs that svrg and adamvrgo run before they reduce variance."`
	Patience  int          `json:"patience" help:"Stop after this many epochs without a gain; 0 never stops early."`
	Rate      float64      `json:"rate" help:"First learning rate, which falls linearly; 0 suits the optimizer."`
	DenseRate float64      `json:"dense_rate" help:"Multiplies rate for m1's layers; m2 takes a tenth, m3 a hundredth."`
	L2        float64      `json:"l2" help:"Penalty on the two embeddings of each rating."`
	Shrink    float64      `json:"shrink" help:"Further penalty on each embedding, however many ratings it has."`
	Hold      float64      `json:"hold" help:"Penalty on the dense layers' distance from their start."`
}

// DefaultOptions returns the default settings.
func DefaultOptions() *Options {
	return &Options{
		Networks: networkNames(), Merge: Product, Widths: []int{64, 32, 16}, Dropout: 0.5,
		Optimizer: optim.AdaMVRGO, Batch: 256, Epochs: 5, Warmup: 0.6, DenseRate: 0.01, L2: 0.02, Shrink: 14, Hold: 2,
	}
}

// shape returns that of a named network.
func (o *Options) shape(network string) shape {
	inputs := o.Factors
	if o.Merge == Concatenation {
		inputs *= 2
	}
	return slices.Concat([]int{inputs}, o.Widths[:slices.Index(networkNames(), network)+1], []int{1})
}
