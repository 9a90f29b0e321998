package dataset_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
)

func describe(d *dataset.Dataset, m *dataset.Matrix) string {
	var cells []string
	for e := range m.Entries {
		cells = append(cells, fmt.Sprintf("%s/%s=%v", d.Users.At(e.User), d.Items.At(e.Item), e.Value))
	}
	return strings.Join(cells, " ")
}

func TestBuildMergesRepeats(t *testing.T) {
	var b dataset.Builder
	b.AddRating("7", "x", 5, 20)
	b.AddRating("7", "x", 1, 10) // earlier, though a later row
	b.AddRating("007", "x", 4, dataset.NoTime)
	b.AddRating("007", "x", 2, dataset.NoTime)
	b.AddEvent("7", "y", 2, 5)
	b.AddEvent("7", "y", 3, 30)
	b.AddEvent("7", "x", 1, 5)
	d, merged := b.Build(nil)
	if got := describe(d, d.Ratings) + "; " + describe(d, d.Events); got != "007/x=2 7/x=5; 7/y=5" {
		t.Errorf("got %s", got)
	}
	if want := (dataset.Merged{RepeatedRatings: 2, RepeatedEvents: 1, RatedEvents: 1}); merged != want {
		t.Errorf("got %+v", merged)
	}
	if d.Scale != (dataset.Scale{Min: 2, Max: 5}) || d.Relevant != 3.5 || d.NewestTime() != 30 {
		t.Errorf("scale %v, like from %v, newest %v", d.Scale, d.Relevant, d.NewestTime())
	}
}

func TestFingerprintFollowsContentAndNotOrder(t *testing.T) {
	world := dataset.Synthetic{Users: 30, Items: 20, Ratings: 200, Seed: 1}.World()
	rows := slices.Collect(world.Ratings)
	fingerprint := func() string {
		var b dataset.Builder
		for _, r := range rows {
			b.AddRating(r.User, r.Item, r.Rating, r.Time)
		}
		d, _ := b.Build(world.Items)
		return d.Fingerprint()
	}
	seen := []string{fingerprint()}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	slices.Reverse(world.Items)
	if fingerprint() != seen[0] {
		t.Error("the order of the rows changed the fingerprint")
	}
	for i, change := range []func(){
		func() { rows[0].Rating = 2.5 },
		func() { rows[0].Time++ },
		func() { world.Items[0].Title = "Other" },
		func() { world.Items[0].Unavailable = true },
		func() { world.Items[0].Group = "g" },
		func() { world.Items[0].Tags = nil },
	} {
		if change(); slices.Contains(seen, fingerprint()) {
			t.Errorf("change %d left the fingerprint as it was", i)
		}
		seen = append(seen, fingerprint())
	}
}

func TestWithItemsKeepsFittedIndices(t *testing.T) {
	var b dataset.Builder
	b.AddEvent("u", "b", 1, dataset.NoTime)
	b.AddEvent("u", "d", 1, dataset.NoTime)
	d, _ := b.Build(nil)
	d = d.WithItems([]dataset.Item{{ID: "z"}}).WithItems([]dataset.Item{{ID: "c"}, {ID: "d"}, {ID: "a", Unavailable: true}})
	for id, want := range map[string]int32{"b": 0, "d": 1, "a": 2, "c": 3, "z": -1, "": -1} {
		if got := d.Items.Index(id); got != want {
			t.Errorf("%q has index %d, want %d", id, got, want)
		}
	}
	if !slices.Equal(d.Catalog.Listed, []bool{false, true, false, true}) || d.FittedItems() != 2 || !d.Items.Before(2, 0) || d.Items.Check() != nil {
		t.Errorf("got %+v", d.Catalog)
	}
}

func TestTransposeTwiceIsTheSame(t *testing.T) {
	d := dataset.Synthetic{Users: 30, Items: 20, Ratings: 200, Seed: 1}.Build()
	byItem := d.Ratings.Transpose()
	if err := byItem.Check(20, 30); err != nil || describe(d, byItem.Transpose()) != describe(d, d.Ratings) {
		t.Errorf("the matrix changed (%v)", err)
	}
}

func TestLotteryIsEvenAndIgnoresOtherRows(t *testing.T) {
	d := dataset.Synthetic{Users: 400, Items: 200, Ratings: 20_000, Seed: 1}.Build()
	draw := d.Lottery(5)
	if tenth := d.Filter(func(e dataset.Entry) bool { return draw(e) < 0.1 }).Len(); tenth < 1850 || tenth > 2150 {
		t.Errorf("a tenth of 20,000 rows came to %d", tenth)
	}
	var b dataset.Builder
	b.AddRating("u77", "i33", 1, dataset.NoTime)
	alone, _ := b.Build(nil)
	if alone.Lottery(5)(dataset.Entry{}) != draw(dataset.Entry{User: d.Users.Index("u77"), Item: d.Items.Index("i33")}) {
		t.Error("a pair's number depends on the other rows")
	}
}

func TestSyntheticHasTheSizeAskedForAndASkew(t *testing.T) {
	for _, s := range []dataset.Synthetic{{Users: 1, Items: 1, Ratings: 1}, {Users: 9, Items: 7, Ratings: 63}, {Users: 50, Items: 9, Ratings: 50}, dataset.DefaultSynthetic()} {
		if d := s.Build(); s.Check() != nil || d.Len() != s.Ratings || d.Users.Len() != s.Users || d.Items.Len() != s.Items {
			t.Errorf("%+v gave %d users, %d items and %d ratings", s, d.Users.Len(), d.Items.Len(), d.Len())
		}
	}
	d := dataset.DefaultSynthetic().Build()
	for _, counts := range [][]int32{d.Ratings.ColumnCounts(), d.Ratings.Transpose().ColumnCounts()} {
		if slices.Sort(counts); counts[len(counts)-1] < 10*counts[len(counts)/2] {
			t.Errorf("the busiest has %d ratings and the median %d", counts[len(counts)-1], counts[len(counts)/2])
		}
	}
}
