// Package ingest reads users' files into a dataset.
//
// A Source (files, standard input, S3 or PostgreSQL) becomes tables of text cells, whatever its
// format. A table's first rows tell its header and columns, and the rest is streamed. What cannot be
// told for sure is an error that names the flag to settle it, and what is dropped or merged is logged.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/usher-rec/usher/pkg/dataset"
)

// The limits of docs/data.md. They are far above real use, and keep memory bounded on any input.
const (
	maxRowBytes    = 4 << 20
	maxColumns     = 4096
	maxTitleBytes  = 4096
	maxTagBytes    = 512
	maxItemTags    = 10_000
	maxValue       = 1e12
	maxWindowBytes = 128 << 20 // of zstd, whose own tool has the same limit
)

// Access is what reading any source takes.
type Access struct {
	Stdin       io.Reader
	Log         io.Writer // told what was read, dropped and merged; may be nil
	Encoding    string    // of text files; empty to detect it
	SkipBadRows bool

	plainList bool // the file may be one id a line, so a space is no sign of a second column
}

// Check reports whether the encoding is known.
func (a Access) Check() (err error) {
	if a.Encoding != "" {
		_, err = findEncoding(a.Encoding)
	}
	return err
}

func (a Access) newLog() sourceLog { return sourceLog{skipBadRows: a.SkipBadRows, skipHint: true} }

// Feedback says what the numbers in a ratings file are. Left empty, the column's name tells.
type Feedback string

// The kinds of feedback.
const (
	Ratings  Feedback = "ratings"
	Implicit Feedback = "implicit"
)

// ZeroMeaning says what a value of 0 is. Left empty, it is a rating unless the data says otherwise.
type ZeroMeaning string

// The meanings of 0.
const (
	ZeroIsRating ZeroMeaning = "rating"
	ZeroIsEvent  ZeroMeaning = "event"
)

// Columns names the columns of ratings and events, by header or by number from 1. Of several names, a
// file uses the first that it has. "none" leaves a column out, and no name means the usual ones.
type Columns struct {
	User, Item, Rating, Count, Time []string
}

// Options say where ratings and events are, and how to read them.
type Options struct {
	Access
	Ratings, Events []Source
	Columns         Columns
	Feedback        Feedback
	ZeroMeans       ZeroMeaning
	DateOrder       DateOrder
	Scale           *dataset.Scale // nil for the range of the ratings
	Relevant        *float32       // nil for their median
	// Users and items with fewer ratings and events than these are dropped.
	MinUserRows, MinItemRows int
}

// loader gathers all the sources of one dataset.
type loader struct {
	Options
	builder dataset.Builder
	spread  spread
}

// Load reads ratings and events, and joins them to items, which is nil without an items file.
func Load(ctx context.Context, options Options, items []dataset.Item) (*dataset.Dataset, error) {
	options.Log = cmp.Or(options.Log, io.Discard)
	l := &loader{Options: options}
	for i, source := range slices.Concat(l.Ratings, l.Events) {
		if err := l.readFeedback(ctx, source, i >= len(l.Ratings)); err != nil {
			return nil, err
		}
	}
	if err := l.checkSpread(); err != nil {
		return nil, err
	}
	data, merged := l.builder.Build(items)
	if data.Len() == 0 {
		return nil, errors.New("no rows are left: every count is zero or less")
	}
	if err := checkItemsMatch(data, items); err != nil {
		return nil, err
	}
	before := data.Len()
	if l.MinUserRows > 1 || l.MinItemRows > 1 {
		if data = prune(data, l.MinUserRows, l.MinItemRows, items); data.Len() == 0 {
			return nil, errors.New("no rows are left: lower --min-user-ratings or --min-item-ratings")
		}
	}
	if err := l.setScale(data); err != nil {
		return nil, err
	}
	summarize(l.Log, data, items)
	printCount(l.Log, "repeated ratings replaced by the latest", merged.RepeatedRatings)
	printCount(l.Log, "repeated events added up", merged.RepeatedEvents)
	printCount(l.Log, "events merged into a rating of the same item", merged.RatedEvents)
	printCount(l.Log, "rows dropped by --min-user-ratings and --min-item-ratings", before-data.Len())
	return data, nil
}

func (l *loader) checkSpread() error {
	if l.Scale != nil {
		return nil
	}
	if err := l.spread.checkOutliers(); err != nil || l.ZeroMeans != "" {
		return err
	}
	return l.spread.checkZeros()
}

func (l *loader) setScale(data *dataset.Dataset) error {
	if data.Ratings.Len() == 0 {
		return nil
	}
	if l.Scale != nil {
		data.Scale = *l.Scale
	}
	if l.Relevant != nil {
		if data.Relevant = *l.Relevant; data.Relevant > data.Scale.Max {
			return fmt.Errorf("--relevant %g is above the scale, %g..%g", data.Relevant, data.Scale.Min, data.Scale.Max)
		}
	}
	return nil
}

// itemsWithRows says of each item whether it has a rating or an event.
func itemsWithRows(data *dataset.Dataset) []bool {
	used := make([]bool, data.Items.Len())
	for _, rows := range []*dataset.Matrix{data.Ratings, data.Events} {
		for _, item := range rows.Index {
			used[item] = true
		}
	}
	return used
}

func countListed(data *dataset.Dataset, used []bool, items []dataset.Item) (listed int) {
	for _, item := range items {
		if used[data.Items.Index(item.ID)] {
			listed++
		}
	}
	return listed
}

func checkItemsMatch(data *dataset.Dataset, items []dataset.Item) error {
	if used := itemsWithRows(data); len(items) > 0 && countListed(data, used, items) == 0 {
		rated := data.Items.At(int32(slices.Index(used, true)))
		return fmt.Errorf("no id in the items file, such as %s, is among the items of the ratings and events, such as %s: "+
			"check --item-id-column and --item-column", quote(items[0].ID), quote(rated))
	}
	return nil
}

func summarize(w io.Writer, data *dataset.Dataset, items []dataset.Item) {
	used, withRows := itemsWithRows(data), 0
	for _, hasRows := range used {
		if hasRows {
			withRows++
		}
	}
	rows := plural(data.Ratings.Len(), "rating")
	if events := plural(data.Events.Len(), "event"); data.Ratings.Len() == 0 {
		rows = events
	} else if data.Events.Len() > 0 {
		rows += " and " + events
	}
	fmt.Fprintf(w, "Data: %s, %s, %s\n", rows, plural(data.Users.Len(), "user"), plural(data.Items.Len(), "item"))
	if data.Ratings.Len() > 0 {
		fmt.Fprintf(w, "  scale %g..%g; a like is %g or more\n", data.Scale.Min, data.Scale.Max, data.Relevant)
	}
	if items != nil {
		fmt.Fprintf(w, "  %s with ratings or events\n", plural(withRows, "item"))
		printCount(w, "items missing from the items file, and so never recommended", withRows-countListed(data, used, items))
	}
}
