package store

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/usher-rec/usher/internal/testenv"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/ingest"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// export is one night's files. Its rows are in order of time.
type export struct {
	rows  []dataset.SyntheticRating
	items []dataset.Item
}

func exportOf(d *dataset.Dataset, items []dataset.Item) export {
	e := export{items: items}
	for r := range d.Ratings.Entries {
		e.rows = append(e.rows, dataset.SyntheticRating{User: d.Users.At(r.User), Item: d.Items.At(r.Item), Rating: r.Value, Time: r.Time})
	}
	slices.SortStableFunc(e.rows, func(a, b dataset.SyntheticRating) int { return cmp.Compare(a.Time, b.Time) })
	return e
}

func (e export) first(part, of int) export { return export{e.rows[:len(e.rows)*part/of], e.items} }

func (e export) train(t *testing.T, models ...string) *snapshot.Snapshot {
	t.Helper()
	var b dataset.Builder
	for _, r := range e.rows {
		b.AddRating(r.User, r.Item, r.Rating, r.Time)
	}
	data, _ := b.Build(e.items)
	snap, err := Fit(data, models...)
	check(t, err)
	return snap
}

// badNight spoils a copy of an export, in a way that must fail the named checks.
type badNight struct {
	name  string
	spoil func(*export)
	fails []string
}

func badNights() []badNight {
	type row = dataset.SyntheticRating
	random := rand.New(rand.NewPCG(1, 2))
	each := func(change func(*row)) func(*export) {
		return func(e *export) {
			for i := range e.rows {
				change(&e.rows[i])
			}
		}
	}
	// rotate gives each id's rows to another, so that the set of ids and every figure stay the same.
	rotate := func(id func(*row) *string) func(*export) {
		return func(e *export) {
			var ids []string
			each(func(r *row) { ids = append(ids, *id(r)) })(e)
			slices.Sort(ids)
			ids = slices.Compact(ids)
			each(func(r *row) {
				at, _ := slices.BinarySearch(ids, *id(r))
				*id(r) = ids[(at+1)%len(ids)]
			})(e)
		}
	}
	return []badNight{
		{"half a file", func(e *export) { *e = e.first(1, 2) }, []string{"ratings"}},
		{"a tenth lost", func(e *export) {
			e.rows = slices.DeleteFunc(e.rows, func(row) bool { return random.IntN(10) == 0 })
		}, []string{"ratings"}},
		{"shuffled ratings", func(e *export) {
			random.Shuffle(len(e.rows), func(i, j int) { e.rows[i].Rating, e.rows[j].Rating = e.rows[j].Rating, e.rows[i].Rating })
		}, []string{"ratings unchanged", "RMSE gain over baseline"}},
		{"mostly constant ratings", each(func(r *row) {
			if random.IntN(10) < 7 {
				r.Rating = 4
			}
		}), []string{"spread of ratings"}},
		{"another scale", each(func(r *row) { r.Rating *= 2 }), []string{"mean rating", "highest rating"}},
		{"new user ids", each(func(r *row) { r.User = "new" + r.User }), []string{"users still present"}},
		{"new item ids", each(func(r *row) { r.Item = "new" + r.Item }), []string{"rows still present", "listed items with history"}},
		{"users' ids swapped", rotate(func(r *row) *string { return &r.User }), []string{"rows still present"}},
		{"items' ids swapped", rotate(func(r *row) *string { return &r.Item }), []string{"rows still present"}},
		{"no items file", func(e *export) { e.items = nil }, []string{"items file"}},
		{"half an items file", func(e *export) { e.items = e.items[:len(e.items)/2] }, []string{"listed items"}},
	}
}

// passesThenStops publishes nights of honest growth, and then tries each bad night.
func passesThenStops(t *testing.T, all export, nights int, models ...string) {
	s := open(t, t.TempDir())
	for night := 1; night <= nights; night++ {
		outcome := publish(t, s, all.first(night, nights).train(t, models...), stable, Published)
		t.Logf("night %d: %v", night, slices.DeleteFunc(outcome.Checks, func(c Check) bool { return !strings.Contains(c.Name, "gain") }))
	}
	for _, bad := range badNights() {
		tonight := export{slices.Clone(all.rows), all.items}
		bad.spoil(&tonight)
		failed := publish(t, s, tonight.train(t, models...), stable, Refused).Checks.Failed()
		t.Logf("%s: %q", bad.name, failed)
		for _, name := range bad.fails {
			if !slices.Contains(failed, name) {
				t.Errorf("%s failed on %q, and not on %q", bad.name, failed, name)
			}
		}
	}
}

func TestGateOnGeneratedData(t *testing.T) {
	sizes := dataset.Synthetic{Users: 600, Items: 200, Ratings: 50_000, Seed: 1}
	passesThenStops(t, exportOf(sizes.Build(), sizes.World().Items), 5, "svd")
}

func TestGateOnThirtyNightsOfMovieLens(t *testing.T) {
	if testing.Short() {
		t.Skip("it trains 41 times, which is slow under the race detector")
	}
	source := func(name string) ingest.Source { return ingest.Source{Location: testenv.Data(t, "ml-1m/"+name)} }
	quiet := ingest.Access{Log: io.Discard}
	items, err := ingest.LoadItems(t.Context(), ingest.ItemOptions{Access: quiet, Source: source("movies.dat")})
	check(t, err)
	data, err := ingest.Load(t.Context(), ingest.Options{Access: quiet, Ratings: []ingest.Source{source("ratings.dat")}}, items)
	check(t, err)
	passesThenStops(t, exportOf(data, items), 30, "bayes", "ease")
}

func TestGatePassesSmallNoisyData(t *testing.T) {
	for seed := range uint64(6) {
		sizes := dataset.Synthetic{Users: 20 + 20*int(seed), Items: 50, Ratings: 60 << seed, Seed: seed}
		s, all := open(t, t.TempDir()), exportOf(sizes.Build(), nil)
		for night := 1; night <= 10; night++ {
			publish(t, s, all.first(night, 10).train(t, "bayes", "ease"), stable, Published)
		}
	}
}

func TestSmallLossesAddUp(t *testing.T) {
	s := open(t, t.TempDir())
	for night, want := range []Action{Published, Published, Published, Refused} {
		snap := tiny(t, fmt.Sprint(night))
		snap.Manifest.Data.Ratings = 1_000_000 - 20_000*night
		publish(t, s, snap, stable, want)
	}
}

func TestGainAndModelChecks(t *testing.T) {
	with := func(gain, stderr float64, models ...string) Entry {
		return Entry{Models: models, Recommend: snapshot.Figures{NDCGGain: snapshot.Estimate{Value: gain, StdErr: stderr, Count: 1000}}}
	}
	// The median is 0.10 ± 0.003, so beside an error of 0.004 the least is 0.05 - 3 × 0.005.
	window := []Entry{with(0.06, 0.003, "a"), with(0.5, 0.003, "a"), with(0.10, 0.003, "a")}
	for _, c := range []struct {
		now  Entry
		want []string
	}{
		{with(0.036, 0.004, "a", "b"), nil},
		{with(0.034, 0.004, "a"), []string{"NDCG gain over popular"}},
		{with(0, 0.02, "a"), nil},
		{with(0.1, 0.004, "b"), []string{"models"}},
	} {
		if got := compareEntries(window, c.now).Failed(); !slices.Equal(got, c.want) {
			t.Errorf("%+v failed on %q, want %q", c.now.Recommend.NDCGGain, got, c.want)
		}
	}
}
