package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/ingest"
)

// inputFlags say where the data is and how to read it.
type inputFlags struct {
	Ratings      []string `group:"Data" sep:"none" placeholder:"FILE" help:"Ratings: a file, a folder of shards, - for standard input, or an s3:// or postgres:// URL. Repeatable."`
	Events       []string `group:"Data" sep:"none" placeholder:"FILE" help:"Purchases, plays or clicks, from the same kinds of place. Repeatable."`
	RatingsQuery string   `group:"Data" placeholder:"SQL" help:"The query for a postgres:// URL in --ratings."`
	EventsQuery  string   `group:"Data" placeholder:"SQL" help:"The query for a postgres:// URL in --events."`

	UserColumn   []string `group:"Data" placeholder:"COLUMN" help:"The user's column, by name or by number from 1. The usual names need no flag."`
	ItemColumn   []string `group:"Data" placeholder:"COLUMN" help:"The item's column."`
	RatingColumn []string `group:"Data" placeholder:"COLUMN" help:"The rating's column."`
	CountColumn  []string `group:"Data" placeholder:"COLUMN" help:"The column that counts events, or none."`
	TimeColumn   []string `group:"Data" placeholder:"COLUMN" help:"The time's column, or none."`

	Feedback       ingest.Feedback    `group:"Data" enum:",ratings,implicit" default:"" placeholder:"KIND" help:"What the numbers in --ratings are: ratings or implicit. By default the column's name tells."`
	ZeroMeans      ingest.ZeroMeaning `group:"Data" enum:",rating,event" default:"" placeholder:"WHAT" help:"What a rating of 0 is: a rating, or an event (seen, but not rated)."`
	DateOrder      ingest.DateOrder   `group:"Data" enum:",day-first,month-first" default:"" placeholder:"ORDER" help:"How to read 01/02/2024: day-first or month-first."`
	Scale          string             `group:"Data" placeholder:"MIN..MAX" help:"The range of valid ratings, such as 1..5 or --scale=-10..10. The default is the range found."`
	Relevant       *float32           `group:"Data" placeholder:"RATING" help:"The least rating that counts as a like. The default is the median."`
	MinUserRatings uint32             `group:"Data" placeholder:"N" help:"Drop users with fewer ratings and events."`
	MinItemRatings uint32             `group:"Data" placeholder:"N" help:"Drop the rows of items with fewer ratings and events."`

	itemFlags
}

// itemFlags say where the items are and how to read them.
type itemFlags struct {
	Encoding    string `group:"Data" placeholder:"NAME" help:"The encoding of text files, such as windows-1252. The default is to detect it."`
	SkipBadRows bool   `group:"Data" help:"Count and skip rows that cannot be read, instead of stopping."`

	Items           string   `group:"Items" placeholder:"FILE" help:"Titles and tags of items: a file, a folder, - or an s3:// or postgres:// URL."`
	ItemsQuery      string   `group:"Items" placeholder:"SQL" help:"The query for a postgres:// URL in --items."`
	ItemsHeader     []string `group:"Items" placeholder:"NAME" help:"Names for the columns of an items file that has no header."`
	ItemIDColumn    string   `group:"Items" name:"item-id-column" placeholder:"COLUMN" help:"The id's column, by name or by number from 1."`
	TitleColumn     string   `group:"Items" placeholder:"COLUMN" help:"The title's column, or none."`
	AvailableColumn string   `group:"Items" placeholder:"COLUMN" help:"The column that says whether an item may be recommended, or none."`
	GroupColumn     string   `group:"Items" placeholder:"COLUMN" help:"Items with the same value here, such as editions of a book, appear once in a list."`
	TagColumns      []string `group:"Items" placeholder:"COLUMN" help:"The columns of tags, or none; genre=6-24 gathers a range under one name. The default is those that look like tags."`
	FilterColumns   []string `group:"Items" placeholder:"COLUMN" help:"Columns of tags that filters use and models do not."`
	SummaryColumn   string   `group:"Items" placeholder:"COLUMN" help:"The tags that are the summary matrix's feature. The default is genres or categories."`
}

// load reads the data, and prints what it read.
func (f *inputFlags) load(ctx context.Context, console *Console) (*dataset.Dataset, error) {
	options, err := f.ingestOptions(console)
	if err != nil {
		return nil, usageError(err)
	}
	items, err := f.itemFlags.load(ctx, console)
	if err != nil {
		return nil, err
	}
	return ingest.Load(ctx, options, items)
}

// loadTest reads a file of held-out rows with the same flags. It has ids of its own and no items, and
// none of its rows is dropped for being few.
func (f *inputFlags) loadTest(ctx context.Context, console *Console, path string) (*dataset.Dataset, error) {
	options, err := f.ingestOptions(console)
	if err != nil {
		return nil, usageError(err)
	}
	if test := []ingest.Source{{Location: path}}; len(options.Ratings) > 0 {
		options.Ratings, options.Events = test, nil
	} else {
		options.Events = test
	}
	options.MinUserRows, options.MinItemRows, options.Relevant = 0, 0, nil
	return ingest.Load(ctx, options, nil)
}

// stated reports whether the user gave the scale and the least rating of a like.
func (f *inputFlags) stated() (scale, relevant bool) { return f.Scale != "", f.Relevant != nil }

func (f *inputFlags) ingestOptions(console *Console) (options ingest.Options, err error) {
	options = ingest.Options{
		Access: f.ingestAccess(console),
		Columns: ingest.Columns{
			User: f.UserColumn, Item: f.ItemColumn, Rating: f.RatingColumn, Count: f.CountColumn, Time: f.TimeColumn,
		},
		Feedback: f.Feedback, ZeroMeans: f.ZeroMeans, DateOrder: f.DateOrder, Relevant: f.Relevant,
		MinUserRows: int(f.MinUserRatings), MinItemRows: int(f.MinItemRatings),
	}
	if options.Ratings, err = inputSources("--ratings", f.RatingsQuery, f.Ratings...); err != nil {
		return options, err
	}
	if options.Events, err = inputSources("--events", f.EventsQuery, f.Events...); err != nil {
		return options, err
	}
	if f.Scale != "" {
		if options.Scale, err = parseScale(f.Scale); err != nil {
			return options, err
		}
	}
	places := slices.Concat(f.Ratings, f.Events, []string{f.Items})
	switch first := slices.Index(places, "-"); {
	case len(options.Ratings)+len(options.Events) == 0:
		return options, errors.New("give the data with --ratings or --events")
	case first >= 0 && slices.Contains(places[first+1:], "-"):
		return options, errors.New("only one of --ratings, --events and --items can read standard input")
	case f.Relevant != nil && !(math.Abs(float64(*f.Relevant)) <= math.MaxFloat32):
		return options, errors.New("--relevant must be a finite number")
	}
	return options, options.Check()
}

var scaleRange = regexp.MustCompile(`^\s*(-?[\d.]+?)\s*(?:\.\.|[-,:])\s*(-?[\d.]+)\s*$`)

func parseScale(text string) (*dataset.Scale, error) {
	var low, high string
	if ends := scaleRange.FindStringSubmatch(text); ends != nil {
		low, high = ends[1], ends[2]
	}
	least, lowErr := strconv.ParseFloat(low, 32)
	greatest, highErr := strconv.ParseFloat(high, 32)
	if lowErr != nil || highErr != nil || least >= greatest {
		return nil, fmt.Errorf("--scale %q is not a range such as 1..5", text)
	}
	return &dataset.Scale{Min: float32(least), Max: float32(greatest)}, nil
}

// inputSources pairs a flag's locations with its query. Its errors never quote a location, which may
// hold a password.
func inputSources(flag, query string, locations ...string) (sources []ingest.Source, err error) {
	for _, location := range locations {
		if location != "" {
			sources = append(sources, ingest.Source{Location: location, Query: query})
		}
	}
	switch database := slices.ContainsFunc(sources, ingest.Source.IsDatabase); {
	case database && query == "":
		return nil, fmt.Errorf("%s is a database, so it needs %s-query", flag, flag)
	case !database && query != "":
		return nil, fmt.Errorf("%s-query needs a postgres:// URL in %s", flag, flag)
	}
	return sources, nil
}

func (f *itemFlags) ingestAccess(console *Console) ingest.Access {
	return ingest.Access{Stdin: console.In, Log: console.Err, Encoding: f.Encoding, SkipBadRows: f.SkipBadRows}
}

// load reads the items, and prints what it read. They are nil without --items.
func (f *itemFlags) load(ctx context.Context, console *Console) ([]dataset.Item, error) {
	sources, err := inputSources("--items", f.ItemsQuery, f.Items)
	if err = errors.Join(err, f.ingestAccess(console).Check()); err != nil {
		return nil, usageError(err)
	}
	if len(sources) == 0 {
		named := slices.Concat(f.ItemsHeader, f.TagColumns, f.FilterColumns,
			[]string{f.ItemIDColumn, f.TitleColumn, f.AvailableColumn, f.GroupColumn, f.SummaryColumn})
		if strings.Join(named, "") != "" {
			return nil, usageError(errors.New("the flags that name the items' columns need --items"))
		}
		return nil, nil
	}
	return ingest.LoadItems(ctx, ingest.ItemOptions{
		Access: f.ingestAccess(console), Source: sources[0], Header: f.ItemsHeader,
		ID: f.ItemIDColumn, Title: f.TitleColumn, Available: f.AvailableColumn, Group: f.GroupColumn,
		Tags: f.TagColumns, Filters: f.FilterColumns, Summary: f.SummaryColumn,
	})
}
