package deepcf_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/usher-rec/usher/pkg/compute/optim"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/baseline"
	"github.com/usher-rec/usher/pkg/model/deepcf"
	"github.com/usher-rec/usher/pkg/model/form"
	"github.com/usher-rec/usher/pkg/model/modeltest"
)

func TestContracts(t *testing.T) {
	t.Run("defaults", func(t *testing.T) { modeltest.Run(t, "deepcf", nil) })
	t.Run("odd shape", func(t *testing.T) {
		modeltest.Run(t, "deepcf", map[string]string{
			"deepcf.merge": "concatenation", "deepcf.networks": "m3,m1", "deepcf.factors": "5",
			"deepcf.widths": "22,6,2", "deepcf.batch": "51", "deepcf.optimizer": "svrg", "deepcf.warmup": "0",
		})
	})
}

// world is a full table of true ratings, of which the data holds half, with noise.
type world struct {
	truth *mat.Dense
	data  *dataset.Dataset
}

const rank = 4

// newWorld makes ratings that are link(u·v), where u·v has unit variance.
func newWorld(link func(float64) float64, noise float64) world {
	const users, items = 240, 200
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(rows int) *mat.Dense {
		m := mat.NewDense(rows, rank, nil)
		m.Apply(func(int, int, float64) float64 { return random.NormFloat64() / math.Pow(rank, 0.25) }, m)
		return m
	}
	var (
		truth mat.Dense
		b     dataset.Builder
	)
	truth.Mul(draw(users), draw(items).T())
	truth.Apply(func(user, item int, dot float64) float64 {
		if random.IntN(2) == 0 {
			rating := link(dot) + noise*random.NormFloat64()
			b.AddRating(fmt.Sprintf("%03d", user), fmt.Sprintf("%03d", item), float32(rating), dataset.NoTime)
		}
		return link(dot)
	}, &truth)
	data, _ := b.Build(nil)
	return world{&truth, data}
}

func bilinear() world { return newWorld(func(dot float64) float64 { return dot }, 1) }

// rmse is over the whole table.
func (w world) rmse(m model.Model) float64 {
	users, items := w.truth.Dims()
	squares := 0.0
	for user := range users {
		for item, score := range modeltest.Scores(m, w.data, model.StoredQuery(w.data, int32(user))) {
			squares += math.Pow(float64(score)-w.truth.At(user, item), 2)
		}
	}
	return math.Sqrt(squares / float64(users*items))
}

// newJob returns a first fit with nothing to tune on, which therefore keeps its last epoch.
func newJob(t testing.TB, data *dataset.Dataset) model.Job {
	job := model.Job{
		Data: data, Tuning: data.Filter(func(dataset.Entry) bool { return false }), Seed: 1,
		Loss: func(model.Model) float64 { return 0 }, Progress: func(int, int) {},
	}
	biases, _, err := new(baseline.Options).Fit(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	job.Members = map[string]model.Model{model.Baseline: biases}
	return job
}

func planned(t testing.TB, data *dataset.Dataset, change func(*deepcf.Options)) *deepcf.Options {
	o := deepcf.DefaultOptions()
	change(o)
	if err := o.Plan(model.Budget{Data: data, Asked: true}); err != nil {
		t.Fatal(err)
	}
	return o
}

func fit(t testing.TB, job model.Job, change func(*deepcf.Options)) (*form.Network, model.Choices) {
	m, choices, err := planned(t, job.Data, change).Fit(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return m.(*form.Network), choices
}

// A network's only path from the embeddings to the score is through its hidden layers, so one that had
// collapsed could not beat the baseline.
func TestNoNetworkCollapses(t *testing.T) {
	w := bilinear()
	for _, merge := range []deepcf.Merge{deepcf.Product, deepcf.Concatenation} {
		n, _ := fit(t, newJob(t, w.data), func(o *deepcf.Options) { o.Merge, o.Epochs = merge, 10 })
		for name, part := range n.Parts() {
			if got, biases := w.rmse(part), w.rmse(n.Baseline); got > 0.8*biases {
				t.Errorf("%s %s: RMSE %.3f, and the baseline's is %.3f", merge, name, got, biases)
			}
			for l, share := range switchingUnits(part.(*form.Network).Perceptrons[0]) {
				if share < 0.5 {
					t.Errorf("%s %s: only %.0f%% of layer %d's units switch on and off", merge, name, 100*share, l+1)
				}
			}
		}
	}
}

// switchingUnits returns, by hidden layer, the share of units that are on for some pairs and off for others.
func switchingUnits(p form.Perceptron) (shares []float64) {
	const pairs = 200
	ids := make([]int32, pairs)
	for i := range ids {
		ids[i] = int32(i)
	}
	in := make([]float32, pairs*p.Layers[0].Weights.Rows)
	p.Merge(ids, ids, in)
	for _, layer := range p.Hidden() {
		units := len(layer.Bias)
		out, on := make([]float32, pairs*units), make([]int, units)
		layer.Rectify(pairs, in, out)
		for at, value := range out {
			if value > 1e-4 {
				on[at%units]++
			}
		}
		switching := slices.DeleteFunc(on, func(count int) bool { return count == 0 || count == pairs })
		shares, in = append(shares, float64(len(switching))/float64(units)), out
	}
	return shares
}

// By the Eckart–Young theorem no factorisation of the rank, with user and item biases besides, can come
// closer to the table than its truncated SVD, which here sees every true rating.
func TestEachNetworkBeatsAnyFactorisation(t *testing.T) {
	w := newWorld(func(dot float64) float64 { return math.Tanh(4 * dot) }, 0.1)
	var svd mat.SVD
	if !svd.Factorize(w.truth, mat.SVDNone) {
		t.Fatal("no SVD")
	}
	users, items := w.truth.Dims()
	limit := floats.Norm(svd.Values(nil)[rank+2:], 2) / math.Sqrt(float64(users*items))
	for name, denseRate := range map[string]float64{"m1": 0.1, "m2": 0.1, "m3": 3} {
		n, _ := fit(t, newJob(t, w.data), func(o *deepcf.Options) {
			o.Networks, o.Factors, o.Epochs, o.Batch = []string{name}, rank, 15, 64
			o.DenseRate, o.Hold, o.L2, o.Shrink = denseRate, 0, 0, 0.1
		})
		if got := w.rmse(n); got > 0.9*limit {
			t.Errorf("%s: RMSE %.3f, and the best factorisation has %.3f", name, got, limit)
		}
	}
}

func TestEveryOptimizerLearnsAtItsDefaultRate(t *testing.T) {
	w := bilinear()
	for _, method := range optim.Methods() {
		n, _ := fit(t, newJob(t, w.data), func(o *deepcf.Options) { o.Optimizer = method })
		for name, part := range n.Parts() {
			if got, biases := w.rmse(part), w.rmse(n.Baseline); got > 0.7*biases {
				t.Errorf("%s %s: RMSE %.3f, and the baseline's is %.3f", method, name, got, biases)
			}
		}
	}
}

func TestKeepsTheBestEpochAndCountsFlops(t *testing.T) {
	w := bilinear()
	job := newJob(t, w.data)
	var rmses, flops []float64
	job.Observe = func(epoch int, m model.Model, sofar float64) {
		if rmses, flops = append(rmses, w.rmse(m)), append(flops, sofar); epoch != len(rmses) {
			t.Errorf("observed epoch %d in place of %d", epoch, len(rmses))
		}
		names := slices.Sorted(maps.Keys(maps.Collect(m.(*form.Network).Parts())))
		if !slices.Equal(names, []string{"m1", "m2", "m3"}) {
			t.Errorf("the parts are %v", names)
		}
	}
	job.Loss = func(model.Model) float64 { return math.Abs(float64(len(rmses) - 2)) }
	n, choices := fit(t, job, func(o *deepcf.Options) { o.Epochs, o.Warmup, o.Patience = 10, 0.1, 2 })
	if len(rmses) != 4 || choices["epoch"] != 2 || w.rmse(n) != rmses[1] {
		t.Fatalf("kept epoch %v with RMSE %v of %v; want the second of four", choices["epoch"], w.rmse(n), rmses)
	}
	// The layers' products alone: forward, and two more going back. A round takes three gradients.
	products := 6 * float64(w.data.Len()) * (3*32*64 + 2*64*32 + 32*16)
	if plain, round := flops[0]/products, (flops[1]-flops[0])/products; plain < 1 || plain > 1.1 || round < 3 || round > 3.2 {
		t.Errorf("a plain epoch counts %.2f times its products, and a round %.2f times", plain, round)
	}
}

func TestGainSilencesNetworksThatLearnNoise(t *testing.T) {
	all := newWorld(func(float64) float64 { return 0 }, 1).data
	draw := all.Lottery(1)
	job := newJob(t, all.Filter(func(e dataset.Entry) bool { return draw(e) >= 0.3 }))
	job.Tuning = all.Filter(func(e dataset.Entry) bool { return draw(e) < 0.3 })
	if _, choices := fit(t, job, func(o *deepcf.Options) { o.L2, o.Shrink = 0, 0 }); choices["gain"] > 0.1 {
		t.Errorf("the gain is %.2f", choices["gain"])
	}
}

func TestDivergenceIsAnError(t *testing.T) {
	job := newJob(t, bilinear().data)
	o := planned(t, job.Data, func(o *deepcf.Options) { o.Optimizer, o.Rate, o.DenseRate = optim.SVRG, 100, 100 })
	if _, _, err := o.Fit(t.Context(), job); err == nil || !strings.Contains(err.Error(), "diverged") {
		t.Fatalf("got %v", err)
	}
}

func TestMovieLens(t *testing.T) {
	data := modeltest.Real(t, "ml-100k/u.data")
	manifest := modeltest.Fit(t, data, "deepcf", nil).Manifest
	networks, _ := manifest.Model("deepcf")
	biases, _ := manifest.Model(model.Baseline)
	if got, limit := networks.Figures.RMSE.Value, 0.975*biases.Figures.RMSE.Value; got > limit {
		t.Errorf("held-out RMSE is %.4f, want at most %.4f", got, limit)
	}
}

// BenchmarkEpoch has the shape of MovieLens-1M. Each fit includes its set-up.
func BenchmarkEpoch(b *testing.B) {
	job := newJob(b, dataset.Synthetic{Users: 6040, Items: 3700, Ratings: 900_000, Seed: 1}.Build())
	for _, method := range []optim.Method{optim.Adam, optim.AdaMVRGO} {
		b.Run(string(method), func(b *testing.B) {
			for b.Loop() {
				fit(b, job, func(o *deepcf.Options) { o.Optimizer, o.Epochs = method, 1 })
			}
		})
	}
}

func BenchmarkScore(b *testing.B) {
	data := dataset.Synthetic{Users: 600, Items: 3700, Ratings: 90_000, Seed: 1}.Build()
	n, _ := fit(b, newJob(b, data), func(o *deepcf.Options) { o.Factors, o.Epochs, o.Warmup = 32, 1, 1 })
	out := make([]float32, data.FittedItems())
	for name, items := range map[string][]int32{"one item": {7}, "all items": nil} {
		b.Run(name, func(b *testing.B) {
			var scratch model.Scratch
			for b.Loop() {
				scratch.Reset()
				n.For(model.StoredQuery(data, 3), &scratch).Score(items, out)
			}
		})
	}
}
