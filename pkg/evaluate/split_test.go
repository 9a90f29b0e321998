package evaluate

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/usher-rec/usher/pkg/dataset"
)

// build reads rows of "user item rating [time]". A rating of 0 is an event.
func build(items []dataset.Item, rows ...string) *dataset.Dataset {
	var b dataset.Builder
	for _, row := range rows {
		var user, item string
		rating, time := float32(0), int64(dataset.NoTime)
		_, _ = fmt.Sscan(row, &user, &item, &rating, &time)
		if rating == 0 {
			b.AddEvent(user, item, 1, time)
		} else {
			b.AddRating(user, item, rating, time)
		}
	}
	data, _ := b.Build(items)
	return data
}

// pairs lists "user item", sorted.
func pairs(d *dataset.Dataset) (all []string) {
	for e := range rows(d) {
		all = append(all, d.Users.At(e.User)+" "+d.Items.At(e.Item))
	}
	slices.Sort(all)
	return all
}

func splitter(method Method) Splitter {
	s := DefaultSplitter()
	s.Method, s.TestShare, s.Folds = method, 0.25, 3
	return s
}

func mustSplit(t *testing.T, s Splitter, data *dataset.Dataset) Splits {
	t.Helper()
	splits, err := s.Split(data)
	if err != nil {
		t.Fatal(err)
	}
	return splits
}

func first(t *testing.T, s Splitter, data *dataset.Dataset) Split {
	t.Helper()
	return slices.Collect(mustSplit(t, s, data).All)[0]
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func small() *dataset.Dataset {
	return dataset.Synthetic{Users: 150, Items: 80, Ratings: 4000, Seed: 1}.Build()
}

func TestSplitsPartitionTheRows(t *testing.T) {
	data := small()
	for _, method := range []Method{Random, KFold, ByTime, LeaveLast} {
		var tested []string
		for split := range mustSplit(t, splitter(method), data).All {
			equal(t, string(method), pairs(data), slices.Sorted(slices.Values(slices.Concat(pairs(split.Train), pairs(split.Test)))))
			tested = append(tested, pairs(split.Test)...)
		}
		slices.Sort(tested)
		switch share := float64(len(tested)) / float64(data.Len()); method {
		case KFold:
			equal(t, "the folds' test rows", pairs(data), tested)
		case Random, ByTime:
			if math.Abs(share-0.25) > 0.025 {
				t.Errorf("%s holds out %g", method, share)
			}
		}
	}
}

func TestSplitsByTime(t *testing.T) {
	data := build(nil, "a x 1 10", "a y 2 40", "a z 0 50", "b x 3 20", "b y 4 30", "c x 5 40", "d x 1", "d y 1")
	s := splitter(ByTime)
	s.TestShare = 0.34
	equal(t, "a second stays whole", []string{"a y", "a z", "c x"}, pairs(first(t, s, data).Test))
	equal(t, "leave-last", []string{"a z", "b y"}, pairs(first(t, splitter(LeaveLast), data).Test))
	equal(t, "mostly one time", []string{"c x"},
		pairs(first(t, Splitter{Method: ByTime, TestShare: 0.9, Folds: 2}, build(nil, "a x 1 5", "b x 1 5", "c x 1 6")).Test))

	for want, data := range map[string]*dataset.Dataset{
		"needs timestamps": build(nil, "a x 1", "b x 2"), "same timestamp": build(nil, "a x 1 5", "b x 2 5"),
	} {
		if _, err := s.Split(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestTrainingRowsKeepNoTraceOfTestRows(t *testing.T) {
	old := []string{"b x 2 1", "b z 3 2", "d x 3 3", "d y 0 4"}
	data := build(nil, append(old, "a w 1 7", "b w 9 7", "c x 9 8", "c xx 9 8")...)
	s := Splitter{Method: ByTime, TestShare: 0.5, Folds: 2}
	equal(t, "fingerprint", build(nil, old...).Fingerprint(), first(t, s, data).Train.Fingerprint())

	s.KeepScale, s.KeepRelevant, data.Relevant = true, true, 7
	stated := first(t, s, data).Train
	equal(t, "what the user stated", []float32{1, 9, 7}, []float32{stated.Scale.Min, stated.Scale.Max, stated.Relevant})
}

func TestGivenSkipsWhatWasTrainedOn(t *testing.T) {
	splits := Given(build(nil, "a x 1", "a y 0", "a z 0"), build(nil, "a x 5", "a y 4", "a z 0", "a w 0", "b x 2"))
	equal(t, "test rows", []string{"a w", "a y", "b x"}, pairs(slices.Collect(splits.All)[0].Test))
	equal(t, "about", "the rows given, less 2 that were trained on", splits.About)
}

func TestSampleUsers(t *testing.T) {
	data := small()
	sample := compact(sampleUsers(data, 20))
	equal(t, "users", 20, sample.Users.Len())
	for user := range int32(20) {
		equal(t, "rows of a user", data.Ratings.Row(int(data.Users.Index(sample.Users.At(user)))), sample.Ratings.Row(int(user)))
	}
}

func TestMergeGroups(t *testing.T) {
	items := []dataset.Item{{ID: "x1", Group: "x", Title: "X"}, {ID: "x2", Group: "x"}, {ID: "y"}, {ID: "z"}}
	merged := MergeGroups(build(items, "a x1 1 9", "a x2 2 5", "b x2 3 1", "b y 4 1", "b z 0 1"))
	equal(t, "rows", []string{"a x1", "b x1", "b y", "b z"}, pairs(merged))
	equal(t, "ratings", []float32{1, 3, 4}, merged.Ratings.Value)
	equal(t, "items", 3, merged.Items.Len())
	equal(t, "title", "X", merged.Catalog.Titles.At(0))
}
