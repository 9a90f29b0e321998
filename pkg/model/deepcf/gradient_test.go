package deepcf

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/usher-rec/usher/pkg/compute/linalg"
)

// eachLearner runs a test on each network under each merge, at a random point. Every batch spans two
// tiles and repeats users and items.
func eachLearner(t *testing.T, test func(*testing.T, *learner)) {
	const users, items, count = 20, 9, 170
	random := rand.New(rand.NewPCG(3, 4))
	data := ratings{byUser: make([]int32, users), byItem: make([]int32, items)}
	for range count {
		user, item := random.Int32N(users), random.Int32N(items)
		data.users, data.items = append(data.users, user), append(data.items, item)
		data.targets = append(data.targets, float32(random.NormFloat64()))
		data.byUser[user]++
		data.byItem[item]++
	}
	for _, merge := range []Merge{Product, Concatenation} {
		for _, name := range networkNames() {
			o := DefaultOptions()
			o.Merge, o.Factors, o.Widths, o.Batch = merge, 3, []int{10, 6, 4}, 60
			l := newLearner(o, name, data, nil, 1)
			jolt(l)
			t.Run(string(merge)+" "+name, func(t *testing.T) { test(t, l) })
		}
	}
}

func parameters(l *learner) [3]linalg.Dense { return [3]linalg.Dense{l.users.X, l.items.X, l.dense.X} }

func jolt(l *learner) {
	for _, table := range parameters(l) {
		addNoise(table.Data, 0.3, l.random)
	}
	l.now.transpose()
}

// sums holds gradients laid out like parameters.
type sums [3][]float64

func (s *sums) add(l *learner, b *batch) {
	for which, g := range []touched{b.user, b.item, {Gradient: b.dense}} {
		table := parameters(l)[which]
		if s[which] == nil {
			s[which] = make([]float64, len(table.Data))
		}
		for at, value := range g.Data {
			s[which][int(g.Rows[at/table.Cols])*table.Cols+at%table.Cols] += float64(value)
		}
	}
}

func (s *sums) require(t *testing.T, which, at int, want float64) {
	t.Helper()
	if got := s[which][at]; !(math.Abs(got-want) <= 1e-3*(1+math.Abs(want))) {
		t.Fatalf("table %d, parameter %d: gradient %v, want %v", which, at, got, want)
	}
}

// plainLoss is half the batch's squared error, in float64 and without the kernels.
func plainLoss(l *learner, b *batch) float64 {
	loss, masks := 0.0, make([][]float32, len(l.now.Layers))
	for j, target := range b.targets {
		x := make([]float64, 0, l.shape[0])
		user, item := l.users.X.Row(int(b.users[j])), l.items.X.Row(int(b.items[j]))
		for k, value := range slices.Concat(user, item) {
			if l.options.Merge == Product && k >= len(user) {
				x[k-len(user)] *= float64(value)
			} else {
				x = append(x, float64(value))
			}
		}
		for depth, layer := range l.now.Layers {
			y := make([]float64, len(layer.Bias))
			if j%tile == 0 {
				masks[depth] = slices.Repeat([]float32{1}, tile*len(y))
				b.drop(j, depth, masks[depth])
			}
			for unit := range y {
				y[unit] = float64(layer.Bias[unit])
				for input, value := range x {
					y[unit] += value * float64(layer.Weights.Data[input*len(y)+unit])
				}
				if depth < l.shape.hidden() {
					y[unit] = max(y[unit], 0) * float64(masks[depth][j%tile*len(y)+unit])
				}
			}
			x = y
		}
		loss += math.Pow(x[0]-float64(target), 2) / 2
	}
	return loss
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	eachLearner(t, func(t *testing.T, l *learner) {
		b := l.window[0]
		l.load(b, 1, 7)
		b.addGradient(l.now, 1)
		var got sums
		got.add(l, b)
		for which, table := range parameters(l) {
			for at, x := range table.Data {
				above, below := x+1e-6, x-1e-6 // so short a step that no unit switches within it
				table.Data[at] = above
				rise := plainLoss(l, b)
				table.Data[at] = below
				rise -= plainLoss(l, b)
				table.Data[at] = x
				got.require(t, which, at, rise/(float64(above)-float64(below)))
			}
		}
	})
}

// Away from the anchor, the gradients that AdaMVRGO hands to Adam must add up, over an epoch's batches,
// to the plain gradient. At the anchor each must be its share of that, whatever dropout does.
func TestReducedGradientIsUnbiasedAndExactAtTheAnchor(t *testing.T) {
	const key = 7
	numbers := []int{2, 0, 1}
	eachLearner(t, func(t *testing.T, l *learner) {
		total := func() (s sums) {
			l.eachBatch(numbers, key, -1, func(b *batch) {
				l.step(b, 0) // leaves in b the gradient that it stepped by
				s.add(l, b)
			})
			return s
		}
		l.startRound()
		l.eachBatch(numbers, key, 1, l.addFull)
		l.eachBatch(numbers, key, -1, func(b *batch) {
			b.addGradient(l.now, 1)
			var noise sums
			noise.add(l, b)
			for which := range noise {
				for at := range noise[which] {
					noise.require(t, which, at, 0)
				}
			}
		})
		jolt(l)
		reduced := total()
		l.endRound()
		for which, plain := range total() {
			for at, want := range plain {
				reduced.require(t, which, at, want)
			}
		}
	})
}

func TestStartSumsTheProduct(t *testing.T) {
	for _, s := range []shape{{32, 64, 1}, {8, 22, 6, 1}, {32, 12, 8, 2, 1}} {
		for _, dropout := range []bool{false, true} {
			random := rand.New(rand.NewPCG(1, 2))
			p := newPoint(s, linalg.Dense{}, linalg.Dense{}, s.start(Product, dropout, random))
			in, out, want := make([]float32, 64), make([]float32, 64), float32(0)
			addNoise(in, 0.3, random)
			for _, value := range in[:s[0]] {
				want += value
			}
			for _, layer := range p.Hidden() {
				layer.Rectify(1, in, out)
				in, out = out, in
			}
			if p.Output(in, out[:1]); math.Abs(float64(out[0]-want)) > 0.05 {
				t.Errorf("%v gives %v, want %v", s, out[0], want)
			}
		}
	}
}

func TestDropoutDropsEachUnitItsShareAndKeepsTheMean(t *testing.T) {
	const draws, units = 20_000, 32
	d := newDropout(0.3, units, rand.New(rand.NewPCG(1, 2)))
	var dropped, mean [units]float64
	for key := range uint64(draws) {
		outputs := slices.Repeat([]float32{1}, units)
		d.apply(key, outputs)
		for unit, value := range outputs {
			mean[unit] += float64(value) / draws
			if value == 0 {
				dropped[unit] += 1.0 / draws
			}
		}
	}
	for unit := range units {
		if math.Abs(dropped[unit]-0.3) > 0.015 || math.Abs(mean[unit]-1) > 0.02 {
			t.Errorf("unit %d is dropped %.3f of the time and has mean %.3f", unit, dropped[unit], mean[unit])
		}
	}
}
