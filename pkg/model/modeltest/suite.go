package modeltest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// Run holds a model of the catalog to the contracts. It changes GOMAXPROCS, so it cannot run in
// parallel with other tests. Call it from an external test package.
func Run(t *testing.T, name string, set map[string]string) {
	data := dataset.Synthetic{Users: 300, Items: 120, Ratings: 9000, Seed: 7}.Build()
	snap := fitOn(t, 3, data, name, set)
	info, fitted := snap.Manifest.Model(name)
	if !fitted {
		t.Fatalf("left out: %s", snap.Manifest.LeftOut[name])
	}
	t.Run("scores", func(t *testing.T) { checkScores(t, snap, info) })
	t.Run("learns", func(t *testing.T) { checkLearns(t, snap, info) })
	t.Run("threads", func(t *testing.T) {
		again := fitOn(t, 1, data, name, set)
		for user := range int32(20) {
			q := model.StoredQuery(data, user)
			if !sameBits(Scores(snap.Models[name], data, q), Scores(again.Models[name], data, q)) {
				t.Fatalf("user %d scores differently after a fit on one thread", user)
			}
		}
	})
	t.Run("damage", func(t *testing.T) { checkDamage(t, snap, info) })
	for label, odd := range oddData() {
		t.Run(label, func(t *testing.T) {
			if info.Kind == model.Rating && odd.Ratings.Len() == 0 {
				return
			}
			snap := Fit(t, odd, name, set)
			if info, fitted := snap.Manifest.Model(name); fitted {
				checkScores(t, snap, info)
			}
		})
	}
	t.Run("cancelled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := fit(ctx, data, name, set); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
	})
}

func fitOn(t *testing.T, threads int, data *dataset.Dataset, name string, set map[string]string) *snapshot.Snapshot {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
	return Fit(t, data, name, set)
}

func sameBits(a, b []float32) bool {
	return slices.EqualFunc(a, b, func(x, y float32) bool { return x == y || isNaN(x) && isNaN(y) })
}

func isNaN(x float32) bool { return math.IsNaN(float64(x)) }

// queries returns some stored users and, for a model that folds in, the same as strangers.
func queries(data *dataset.Dataset, info snapshot.ModelInfo) []model.Query {
	var all []model.Query
	for user := range int32(min(data.Users.Len(), 6)) {
		q := model.StoredQuery(data, user)
		all = append(all, q)
		if info.FoldsIn {
			q.Changed = true
			all = append(all, q)
			q.User = -1
			all = append(all, q)
		}
	}
	return all
}

// checkScores checks that scores are never infinite, that they do not depend on what else was asked
// for or on a used scratch, and that bounds hold.
func checkScores(t *testing.T, snap *snapshot.Snapshot, info snapshot.ModelInfo) {
	m, random := snap.Models[info.Name], rand.New(rand.NewPCG(1, 2))
	var scratch model.Scratch
	for _, q := range queries(snap.Data, info) {
		all := Scores(m, snap.Data, q)
		if slices.ContainsFunc(all, func(x float32) bool { return math.IsInf(float64(x), 0) }) {
			t.Fatalf("user %d has an infinite score", q.User)
		}
		scratch.Reset()
		scorer := m.For(q, &scratch)
		for _, n := range []int{1, 3, 37} {
			items, want, got := make([]int32, n), make([]float32, n), make([]float32, n)
			for j := range items {
				items[j] = random.Int32N(int32(len(all)))
				want[j] = all[items[j]]
			}
			if scorer.Score(items, got); !sameBits(got, want) {
				t.Fatalf("user %d, items %v: %v alone, but %v among all", q.User, items, got, want)
			}
		}
		if bounder, ok := scorer.(model.Bounder); ok {
			bounds := make([]float32, len(all))
			bounder.Bound(bounds)
			for item, score := range all {
				if !isNaN(score) && !(bounds[item] >= score) {
					t.Fatalf("user %d, item %d: the score %v is above its bound %v", q.User, item, score, bounds[item])
				}
			}
		}
	}
}

func checkLearns(t *testing.T, snap *snapshot.Snapshot, info snapshot.ModelInfo) {
	figures := info.Figures
	if deviation := snap.Manifest.Data.Deviation; info.Kind == model.Rating && !(figures.RMSE.Value < 0.93*deviation) {
		t.Errorf("held-out RMSE is %.3f, and the mean alone has %.3f", figures.RMSE.Value, deviation)
	}
	if info.Kind == model.Ranking && figures.NDCGGain.Value < 0 {
		t.Errorf("held-out NDCG is %.3f below popular's", -figures.NDCGGain.Value)
	}
}

// checkDamage alters each stored array in turn. Decoding must refuse, or give a model that cannot panic.
func checkDamage(t *testing.T, snap *snapshot.Snapshot, info snapshot.ModelInfo) {
	formName, arrays := snap.Models[info.Name].Encode()
	members := map[string]model.Model{}
	for _, name := range info.Members {
		members[name] = snap.Models[name]
	}
	for name, array := range arrays {
		for _, altered := range alterations(array) {
			damaged := maps.Clone(arrays)
			damaged[name] = altered
			m, err := form.Decode(formName, damaged, snap.Data, members)
			if err != nil {
				continue
			}
			func() {
				defer func() {
					if cause := recover(); cause != nil {
						t.Errorf("with array %s damaged, the model loads and then panics: %v", name, cause)
					}
				}()
				for _, q := range queries(snap.Data, info)[:3] {
					Scores(m, snap.Data, q)
				}
			}()
		}
	}
}

func alterations(a model.Array) []model.Array {
	altered := []model.Array{{}, {
		Floats: a.Floats[:len(a.Floats)/2], Ints: a.Ints[:len(a.Ints)/2],
		Longs: a.Longs[:len(a.Longs)/2], Bytes: a.Bytes[:len(a.Bytes)/2],
	}}
	for _, value := range []int32{-1, 0, 1, 255, math.MaxInt32} {
		altered = append(altered, model.Array{
			Floats: slices.Repeat([]float32{float32(value)}, len(a.Floats)), Ints: slices.Repeat([]int32{value}, len(a.Ints)),
			Longs: slices.Repeat([]int64{int64(value)}, len(a.Longs)), Bytes: slices.Repeat([]byte{byte(value)}, len(a.Bytes)),
		})
	}
	return altered
}

// oddData is data at the edges of what is valid.
func oddData() map[string]*dataset.Dataset {
	grid := func(users, items int, value func(user, item int) float32) *dataset.Dataset {
		var b dataset.Builder
		catalogue := []dataset.Item{{ID: "unrated", Tags: []dataset.Tag{{Name: "kind:0", Role: dataset.Summary}}}}
		for item := range items {
			id := fmt.Sprint("i", item)
			catalogue = append(catalogue, dataset.Item{ID: id, Tags: []dataset.Tag{{Name: fmt.Sprint("kind:", item%3), Role: dataset.Summary}}})
			for user := range users {
				if users > 1 && items > 1 && (user*7+item*3)%5 < 2 {
					continue
				}
				if rating := value(user, item); isNaN(rating) {
					b.AddEvent(fmt.Sprint("u", user), id, float32(1+user*item*1000), int64(user))
				} else {
					b.AddRating(fmt.Sprint("u", user), id, rating, int64(user))
				}
			}
		}
		data, _ := b.Build(catalogue)
		return data
	}
	stars := func(user, item int) float32 { return float32(1 + (user*user+item)%5) }
	event := float32(math.NaN())
	return map[string]*dataset.Dataset{
		"one rating":  grid(1, 1, stars),
		"one user":    grid(1, 30, stars),
		"one item":    grid(30, 1, stars),
		"all equal":   grid(12, 9, func(int, int) float32 { return 4 }),
		"all zero":    grid(12, 9, func(int, int) float32 { return 0 }),
		"wide scale":  grid(20, 15, func(user, item int) float32 { return 5000 * (stars(user, item) - 4) }),
		"events only": grid(20, 15, func(int, int) float32 { return event }),
		"mostly events": grid(20, 15, func(user, item int) float32 {
			if user%4 == 0 && item%2 == 0 {
				return stars(user, item)
			}
			return event
		}),
	}
}
