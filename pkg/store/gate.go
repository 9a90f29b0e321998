package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// The gate's thresholds, which docs/operations.md states.
const (
	// gateWindow is how many trainings a snapshot is compared with, so that small losses add up.
	gateWindow = 7
	// standardErrors is the allowance for sampling error in a gain, a mean, a spread or a share.
	standardErrors = 3

	leastRows   = 0.95 // of the most in the window
	leastListed = 0.75 // likewise
	leastTags   = 0.5  // likewise
	leastGain   = 0.5  // of the window's median gain
	leastKept   = 0.7  // of the current snapshot's ids, rows and rating values

	mostMeanShift   = 0.25 // in standard deviations
	mostSpreadShift = 0.15 // of the standard deviation
	mostScaleShift  = 0.25 // at either end, of the scale's length
	// leastForScale is the number of ratings below which an end of the scale may not have been seen yet.
	leastForScale = 500
	// leastForGain is the number of ratings or users below which a standard error means little.
	leastForGain = 30
)

// Check is one line of the gate's comparison.
type Check struct {
	Name, Before, Now, Allowed string
	Passed                     bool
}

// Checks is the gate's comparison.
type Checks []Check

// Failed returns the names of the checks that failed.
func (checks Checks) Failed() []string {
	var names []string
	for _, c := range checks {
		if !c.Passed {
			names = append(names, c.Name)
		}
	}
	return names
}

// judge compares a snapshot with those that a channel served lately.
func (s *Store) judge(ctx context.Context, h *History, channel string, snap *snapshot.Snapshot) (Checks, error) {
	window := h.Channel(channel).window()
	if len(window) == 0 {
		return nil, nil
	}
	checks := compareEntries(window, describe(&snap.Manifest))
	// A damaged snapshot must not stand in the way of the one that would replace it.
	for _, e := range slices.DeleteFunc(window, h.Retired) {
		before, err := retry(ctx, s, func() (*dataset.Dataset, error) { return readStart(ctx, s, e, snapshot.ReadData) })
		if err == nil {
			return append(checks, compareData(before, snap.Data)...), nil
		}
	}
	return checks, ctx.Err()
}

// window returns the current snapshot and the trainings before it, newest first. A refreshed
// snapshot stands for its training. It reaches no further than the last one that someone chose.
func (c Channel) window() []Entry {
	var window []Entry
	superseded := false
	for _, r := range slices.Backward(c.Line) {
		if !superseded {
			window = append(window, r.Snapshot)
		}
		superseded = r.Action == Refreshed
		if r.Action == Promoted || len(window) == gateWindow {
			break
		}
	}
	return window
}

func compareEntries(window []Entry, now Entry) Checks {
	current := window[0]
	checks := Checks{compareModels(current.Models, now.Models)}
	count := func(name string, share float64, of func(snapshot.DataSummary) int) {
		most := 0
		for _, e := range window {
			most = max(most, of(e.Data))
		}
		if most > 0 {
			least := max(1, int(math.Ceil(share*float64(most)-2*math.Sqrt(float64(most)))))
			checks = append(checks, atLeast(name, most, of(now.Data), least))
		}
	}
	count("ratings", leastRows, func(d snapshot.DataSummary) int { return d.Ratings })
	count("events", leastRows, func(d snapshot.DataSummary) int { return d.Events })
	if current.Data.HasItems {
		checks = append(checks, Check{"items file", "true", strconv.FormatBool(now.Data.HasItems), "true", now.Data.HasItems})
		count("listed items", leastListed, func(d snapshot.DataSummary) int { return d.ListedItems })
		count("tags", leastTags, func(d snapshot.DataSummary) int { return d.Tags })
	}
	if current.Data.Ratings > 0 && now.Data.Ratings > 0 {
		checks = append(checks, compareRatings(current.Data, now.Data)...)
	}
	return slices.Concat(checks,
		compareGain("RMSE gain over baseline", window, now, func(e Entry) snapshot.Estimate { return e.Predict.RMSEGain }),
		compareGain("NDCG gain over popular", window, now, func(e Entry) snapshot.Estimate { return e.Recommend.NDCGGain }))
}

func atLeast(name string, before, now, least int) Check {
	return Check{name, strconv.Itoa(before), strconv.Itoa(now), fmt.Sprint("at least ", least), now >= least}
}

// compareModels fails when a model is lost, because callers may ask for it by name.
func compareModels(before, now []string) Check {
	lost := slices.DeleteFunc(slices.Clone(before), func(name string) bool { return slices.Contains(now, name) })
	c := Check{"models", strconv.Itoa(len(before)), strconv.Itoa(len(now)), "none lost", len(lost) == 0}
	if !c.Passed {
		c.Now += ", without " + strings.Join(lost, " ")
	}
	return c
}

func compareRatings(before, now snapshot.DataSummary) Checks {
	near := func(name string, was, is, allowed float64) Check {
		bounds := fmt.Sprintf("%.4g to %.4g", was-allowed, was+allowed)
		return Check{name, fmt.Sprintf("%.4g", was), fmt.Sprintf("%.4g", is), bounds, math.Abs(is-was) <= allowed}
	}
	noise := standardErrors * max(before.Deviation, now.Deviation) * math.Sqrt(1/float64(before.Ratings)+1/float64(now.Ratings))
	checks := Checks{
		near("mean rating", before.Mean, now.Mean, mostMeanShift*before.Deviation+noise),
		near("spread of ratings", before.Deviation, now.Deviation, mostSpreadShift*before.Deviation+noise),
	}
	if before.Ratings < leastForScale {
		return checks
	}
	allowed := mostScaleShift * (float64(before.Scale.Max) - float64(before.Scale.Min))
	return append(checks,
		near("lowest rating", float64(before.Scale.Min), float64(now.Scale.Min), allowed),
		near("highest rating", float64(before.Scale.Max), float64(now.Scale.Max), allowed))
}

// compareGain judges by the gain over a snapshot's own simple model, because two snapshots' figures
// come from different rows. There is no check where either side could not measure a gain.
func compareGain(name string, window []Entry, now Entry, of func(Entry) snapshot.Estimate) Checks {
	var gains []snapshot.Estimate
	for _, e := range window {
		if gain := of(e); gain.Count >= leastForGain {
			gains = append(gains, gain)
		}
	}
	gain := of(now)
	if len(gains) == 0 || gain.Count < leastForGain {
		return nil
	}
	slices.SortFunc(gains, func(a, b snapshot.Estimate) int { return cmp.Compare(a.Value, b.Value) })
	usual := gains[(len(gains)-1)/2]
	least := usual.Value - (1-leastGain)*math.Abs(usual.Value) - standardErrors*math.Hypot(gain.StdErr, usual.StdErr)
	show := func(e snapshot.Estimate) string { return fmt.Sprintf("%.4f ± %.4f", e.Value, e.StdErr) }
	return Checks{{name, show(usual), show(gain), fmt.Sprintf("at least %.4f", least), gain.Value >= least}}
}

// compareData finds ids that were replaced, and ids or ratings that were dealt out anew.
func compareData(before, now *dataset.Dataset) Checks {
	var users, items, rows, values share
	itemNow := make([]int32, before.FittedItems())
	for item := range itemNow {
		itemNow[item] = now.Items.Index(before.Items.At(int32(item)))
		items.add(itemNow[item] >= 0)
	}
	for user := range before.Users.Len() {
		var ratings, events dataset.Row
		userNow := now.Users.Index(before.Users.At(int32(user)))
		if users.add(userNow >= 0); userNow >= 0 {
			ratings, events = now.Ratings.Row(int(userNow)), now.Events.Row(int(userNow))
		}
		for _, m := range []*dataset.Matrix{before.Ratings, before.Events} {
			row := m.Row(user)
			for j, item := range row.Index {
				at, kept := ratings.Find(itemNow[item])
				if !kept {
					_, kept = events.Find(itemNow[item])
				} else if m == before.Ratings {
					values.add(ratings.Value[at] == row.Value[j])
				}
				rows.add(kept)
			}
		}
	}
	listed := share{kept: listedWithHistory(now), of: listedWithHistory(before)}
	return slices.Concat(users.check("users still present"), items.check("items still present"),
		rows.check("rows still present"), values.check("ratings unchanged"), listed.check("listed items with history"))
}

// listedWithHistory collapses when the items file and the rows no longer share their ids.
func listedWithHistory(d *dataset.Dataset) int {
	count, events := 0, d.Events.ColumnCounts()
	for item, ratings := range d.Ratings.ColumnCounts() {
		if ratings+events[item] > 0 && (d.Catalog == nil || d.Catalog.Listed[item]) {
			count++
		}
	}
	return count
}

// share counts how many of something were kept.
type share struct{ kept, of int }

func (s *share) add(kept bool) {
	s.of++
	if kept {
		s.kept++
	}
}

func (s share) check(name string) Checks {
	if s.of == 0 {
		return nil
	}
	n := float64(s.of)
	least := max(0, int(math.Ceil(leastKept*n-standardErrors*math.Sqrt(n*leastKept*(1-leastKept)))))
	return Checks{atLeast(name, s.of, s.kept, least)}
}
