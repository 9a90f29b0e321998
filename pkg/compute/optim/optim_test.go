package optim_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/compute/optim"
)

func near(t *testing.T, what string, got []float32, want []float64, tolerance float64) {
	t.Helper()
	for i := range want {
		if !(math.Abs(float64(got[i])-want[i]) <= tolerance) {
			t.Fatalf("%s = %v, want %v", what, got, want)
		}
	}
}

// The values are PyTorch's, for the loss (x₀−3)² + x₁⁴ from (1, −2) at rate 0.1: torch.optim.Adagrad,
// RMSprop with alpha 0.9, Adam and SGD, in float64. Outside a round SVRG and AdaMVRGO are the last two.
func TestStepsMatchPyTorch(t *testing.T) {
	for method, want := range map[optim.Method][]float64{
		optim.Adagrad:  {1.3132384, -1.7056280},
		optim.RMSProp:  {1.9510727, -1.2235399},
		optim.Adam:     {1.4970442, -1.5119664},
		optim.AdaMVRGO: {1.4970442, -1.5119664},
		optim.SVRG:     {2.3446400, 0.3889106},
	} {
		// Row 1 is the one under test. Steps on row 0 must leave its moments and count alone.
		x := linalg.Dense{Rows: 2, Cols: 2, Data: []float32{0, 0, 1, -2}}
		o := optim.New(method, x, []float32{1, 2})
		for range 5 {
			o.Step(optim.Gradient{Rows: []int32{0}, Data: []float32{7, -7}}, 0.05)
			v := x.Row(1)
			o.Step(optim.Gradient{Rows: []int32{1}, Data: []float32{2 * (v[0] - 3), 4 * v[1] * v[1] * v[1]}}, 0.05)
		}
		near(t, string(method), x.Row(1), want, 1e-5)
	}
}

// A sample's loss is ½·curve·(x[row] − centre)², on a table of one column.
type sample struct {
	row           int32
	curve, centre float64
}

func (s sample) slope(x float64) float64 { return s.curve * (x - s.centre) }

var samples = []sample{{0, 1, 2}, {1, 3, -1}, {0, 0.5, -4}, {2, 2, 1}, {0, 2, 0}, {1, 1, 5}}

// gradient sums the batch's slopes at x, less those at the anchor if there is one.
func gradient(batch []sample, x, anchor []float32) optim.Gradient {
	var g optim.Gradient
	for _, s := range batch {
		if !slices.Contains(g.Rows, s.row) {
			g.Rows, g.Samples, g.Data = append(g.Rows, s.row), append(g.Samples, 0), append(g.Data, 0)
		}
		j := slices.Index(g.Rows, s.row)
		g.Samples[j]++
		g.Data[j] += float32(s.slope(float64(x[s.row])))
		if anchor != nil {
			g.Data[j] -= float32(s.slope(float64(anchor[s.row])))
		}
	}
	return g
}

func newTable(method optim.Method) *optim.Optimizer {
	return optim.New(method, linalg.Dense{Rows: 3, Cols: 1, Data: []float32{1, -2, 3}}, []float32{1, 1, 1})
}

func startRound(o *optim.Optimizer) (anchor []float32) {
	anchor = o.StartRound().Data
	for batch := range slices.Chunk(samples, 4) {
		o.AddFull(gradient(batch, anchor, nil))
	}
	return anchor
}

// referenceRound is a round as the papers define it, in float64, keeping every iterate.
func referenceRound(method optim.Method, anchor []float64, batches [][]sample, rate float64) []float64 {
	x, mean := slices.Clone(anchor), make([]float64, len(anchor))
	var full, count, m, v, steps [3]float64
	for _, s := range samples {
		full[s.row] += s.slope(anchor[s.row])
		count[s.row]++
	}
	for _, batch := range batches {
		g := map[int32]float64{}
		for _, s := range batch {
			g[s.row] += s.slope(x[s.row]) - s.slope(anchor[s.row]) + full[s.row]/count[s.row]
		}
		for r, step := range g {
			if method == optim.AdaMVRGO {
				m[r], v[r], steps[r] = 0.9*m[r]+0.1*step, 0.999*v[r]+0.001*step*step, steps[r]+1
				step = m[r] / (1 - math.Pow(0.9, steps[r])) / (math.Sqrt(v[r]/(1-math.Pow(0.999, steps[r]))) + 1e-8)
			}
			x[r] -= rate * step
		}
		for r := range x {
			mean[r] += x[r] / float64(len(batches))
		}
	}
	return mean
}

func TestRoundsMatchTheirDefinition(t *testing.T) {
	for _, method := range []optim.Method{optim.SVRG, optim.AdaMVRGO} {
		o, want, random := newTable(method), []float64{1, -2, 3}, rand.New(rand.NewPCG(1, 2))
		for range 6 {
			order := slices.Clone(samples)
			random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			batches := slices.Collect(slices.Chunk(order, 2))
			anchor := startRound(o)
			for _, batch := range batches {
				o.Step(gradient(batch, o.X.Data, anchor), 0.1)
			}
			o.EndRound()
			want = referenceRound(method, want, batches, 0.1)
			near(t, string(method), o.X.Data, want, 1e-5)
		}
	}
}

// Away from the anchor, the mean estimate over every batch of two is the true gradient of two samples.
func TestReducedGradientIsUnbiased(t *testing.T) {
	o := newTable(optim.AdaMVRGO)
	anchor, x := startRound(o), []float32{0.5, 4, -1}
	got, want := make([]float32, 3), make([]float64, 3)
	const pairs = 15
	for i, first := range samples {
		want[first.row] += first.slope(float64(x[first.row])) * 2 / float64(len(samples))
		for _, second := range samples[:i] {
			g := gradient([]sample{first, second}, x, anchor)
			o.Step(g, 0)
			for j, row := range g.Rows {
				got[row] += g.Data[j] / pairs
			}
		}
	}
	near(t, "mean estimate", got, want, 1e-5)
}
