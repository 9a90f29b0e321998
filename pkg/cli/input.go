package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/ingest"
)

// inputFlags say where the data is and how to read it.
type inputFlags struct {
	Ratings []string `sep:"none" placeholder:"FILE" help:"Ratings."`
	Events  []string `sep:"none" placeholder:"FILE" help:"Purchases, plays or clicks."`
	itemFlags
}

// itemFlags say where the items are and how to read them.
type itemFlags struct {
	Items string `placeholder:"FILE" help:"Titles and tags of items."`
}

// load reads the data, and prints what it read.
func (f *inputFlags) load(ctx context.Context, console *Console) (*dataset.Dataset, error) {
	if len(f.Ratings)+len(f.Events) == 0 {
		return nil, usageError(errors.New("give --ratings or --events"))
	}
	items, err := f.itemFlags.load(ctx, console)
	if err != nil {
		return nil, err
	}
	data, err := ingest.Load(f.Ratings, f.Events, items, console.In)
	if err == nil {
		fmt.Fprintf(console.Err, "Read %d ratings\n", data.Ratings.Len())
	}
	return data, err
}

// loadTest reads a file of held-out rows with the same flags. It has ids of its own, and no items.
func (f *inputFlags) loadTest(_ context.Context, console *Console, path string) (*dataset.Dataset, error) {
	return ingest.Load([]string{path}, nil, nil, console.In)
}

// load reads the items, and prints what it read. They are nil without --items.
func (f *itemFlags) load(_ context.Context, console *Console) ([]dataset.Item, error) {
	if f.Items == "" {
		return nil, nil
	}
	return ingest.ReadItems(f.Items, console.In)
}
