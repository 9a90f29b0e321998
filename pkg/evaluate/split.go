package evaluate

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/usher-rec/usher/pkg/dataset"
)

// Method is a way to hold rows out.
type Method string

// The methods.
const (
	Random    Method = "random"     // a share of the rows
	KFold     Method = "kfold"      // every row once
	ByTime    Method = "time"       // the newest share of the rows
	LeaveLast Method = "leave-last" // the newest row of each user who has several
)

// MaxFolds is the most folds of a cross-validation.
const MaxFolds = 100

// Splitter says how to hold rows out.
type Splitter struct {
	Method    Method
	TestShare float64
	Folds     int
	Seed      uint64
	// KeepScale and KeepRelevant say that the user stated the scale or the like threshold. Otherwise a
	// split takes it from its training rows.
	KeepScale, KeepRelevant bool
}

// DefaultSplitter holds out a tenth of the rows at random.
func DefaultSplitter() Splitter { return Splitter{Method: Random, TestShare: 0.1, Folds: 5} }

// Split is rows to fit on and rows to score. The two are matched by id, not by index.
type Split struct{ Train, Test *dataset.Dataset }

// Splits are made one at a time, so that only one is in memory.
type Splits struct {
	About string // how the test rows were chosen, as a noun phrase
	All   iter.Seq[Split]
}

// Check finds the mistakes that show without data.
func (s Splitter) Check() error {
	if !(s.TestShare > 0 && s.TestShare < 1) {
		return fmt.Errorf("the test share is %g; it must lie between 0 and 1, as in 0.2", s.TestShare)
	}
	if s.Folds < 2 || s.Folds > MaxFolds {
		return fmt.Errorf("there can be from 2 to %d folds, not %d", MaxFolds, s.Folds)
	}
	return nil
}

// Split divides data.
func (s Splitter) Split(data *dataset.Dataset) (Splits, error) {
	if err := s.Check(); err != nil {
		return Splits{}, err
	}
	if (s.Method == ByTime || s.Method == LeaveLast) && !data.HasTimes() {
		return Splits{}, fmt.Errorf("the %s split needs timestamps, and the data has none", s.Method)
	}
	// Training draws its own held-out rows with the plain seed. The same draw here would leave it none.
	draw := data.Lottery(dataset.Mix(s.Seed))
	switch s.Method {
	case Random:
		about := fmt.Sprintf("%.3g%% of the rows, drawn at random", 100*s.TestShare)
		return s.holding(data, about, func(e dataset.Entry) bool { return draw(e) < s.TestShare }), nil
	case KFold:
		folds := make([]func(dataset.Entry) bool, s.Folds)
		for fold := range folds {
			folds[fold] = func(e dataset.Entry) bool { return int(draw(e)*float64(s.Folds)) == fold }
		}
		return s.holding(data, fmt.Sprintf("every row once, in %d random folds", s.Folds), folds...), nil
	case ByTime:
		cut, err := cutoff(data, s.TestShare)
		about := "the rows from " + time.Unix(cut, 0).UTC().Format(time.DateTime) + " UTC on"
		return s.holding(data, about, func(e dataset.Entry) bool { return e.Time >= cut }), err
	case LeaveLast:
		last := lastItems(data, draw)
		return s.holding(data, "each user's newest row", func(e dataset.Entry) bool { return e.Item == last[e.User] }), nil
	}
	return Splits{}, fmt.Errorf("there is no split %q", s.Method)
}

// holding makes a split for each rule that picks test rows.
func (s Splitter) holding(data *dataset.Dataset, about string, rules ...func(dataset.Entry) bool) Splits {
	return Splits{about, func(yield func(Split) bool) {
		for _, held := range rules {
			rest := data.Filter(func(e dataset.Entry) bool { return !held(e) })
			if !yield(Split{s.forget(rest), data.Filter(held)}) {
				return
			}
		}
	}}
}

// forget removes every trace of the rows that were filtered out of d: their ids, and their part in the
// scale and the like threshold.
func (s Splitter) forget(d *dataset.Dataset) *dataset.Dataset {
	d = compact(d)
	if d.Ratings.Len() > 0 && !s.KeepScale {
		d.Scale = dataset.Scale{Min: slices.Min(d.Ratings.Value), Max: slices.Max(d.Ratings.Value)}
	}
	if !s.KeepRelevant {
		d.Relevant = dataset.Median(d.Ratings.Value)
	}
	return d
}

// cutoff returns the time of the oldest test row. Rows of the same second stay on one side.
func cutoff(data *dataset.Dataset, testShare float64) (int64, error) {
	times := slices.Concat(data.Ratings.Time, data.Events.Time)
	times = slices.DeleteFunc(times, func(t int64) bool { return t == dataset.NoTime })
	slices.Sort(times)
	if len(times) == 0 || times[0] == times[len(times)-1] {
		return 0, errors.New("the rows cannot be split by time: they all have the same timestamp")
	}
	second, _ := slices.BinarySearch(times, times[0]+1)
	return times[max(second, len(times)-max(1, int(testShare*float64(len(times)))))], nil
}

// lastItems returns each user's newest item, or -1 for a user with a single row or no timestamp. The
// draw breaks ties, since the order of ids would favour some items.
func lastItems(data *dataset.Dataset, draw func(dataset.Entry) float64) []int32 {
	last := slices.Repeat([]dataset.Entry{{Time: dataset.NoTime}}, data.Users.Len())
	for e := range rows(data) {
		if old := last[e.User]; e.Time > old.Time || e.Time == old.Time && draw(e) > draw(old) {
			last[e.User] = e
		}
	}
	items := slices.Repeat([]int32{-1}, len(last))
	for user, e := range last {
		if e.Time != dataset.NoTime && data.Ratings.Row(user).Len()+data.Events.Row(user).Len() > 1 {
			items[user] = e.Item
		}
	}
	return items
}

// Given is the split of two sets of rows that the user chose. Test rows that were trained on are left
// out. A rating of an item that the user had only viewed is new.
func Given(train, test *dataset.Dataset) Splits {
	holds := func(m *dataset.Matrix, e dataset.Entry) bool {
		user := train.Users.Index(test.Users.At(e.User))
		if user < 0 {
			return false
		}
		_, found := m.Row(int(user)).Find(train.Items.Index(test.Items.At(e.Item)))
		return found
	}
	unseen := test.Filter(func(e dataset.Entry) bool { return !holds(train.Ratings, e) })
	unseen.Events = unseen.Events.Filter(func(e dataset.Entry) bool { return !holds(train.Events, e) })
	about := "the rows given"
	if skipped := test.Len() - unseen.Len(); skipped > 0 {
		about += fmt.Sprintf(", less %d that were trained on", skipped)
	}
	return Splits{about, slices.Values([]Split{{train, unseen}})}
}
