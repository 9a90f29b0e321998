package cli

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/google/renameio/v2"

	"github.com/usher-rec/usher/pkg/dataset"
)

// The variables of these flags have names of their own, since USHER_RATINGS and the like name files.
type generateCommand struct {
	Output  string `required:"" env:"USHER_GENERATE_OUTPUT" placeholder:"DIR" help:"The folder for ratings.csv and items.csv."`
	Users   int    `default:"${generate_users}" env:"USHER_GENERATE_USERS" help:"How many users."`
	Items   int    `default:"${generate_items}" env:"USHER_GENERATE_ITEMS" help:"How many items."`
	Ratings int    `default:"${generate_ratings}" env:"USHER_GENERATE_RATINGS" help:"How many ratings."`
	Seed    uint64 `default:"${seed}" help:"The same seed and sizes give the same files."`
	Force   bool   `env:"USHER_GENERATE_FORCE" help:"Replace files that are already there."`
}

func generateVars() kong.Vars {
	sizes := dataset.DefaultSynthetic()
	return kong.Vars{
		"generate_users": strconv.Itoa(sizes.Users), "generate_items": strconv.Itoa(sizes.Items),
		"generate_ratings": strconv.Itoa(sizes.Ratings),
	}
}

func (c *generateCommand) paths() (ratings, items string) {
	return filepath.Join(c.Output, "ratings.csv"), filepath.Join(c.Output, "items.csv")
}

// Run writes the two files.
func (c *generateCommand) Run(ctx context.Context, console *Console) error {
	sizes := dataset.Synthetic{Users: c.Users, Items: c.Items, Ratings: c.Ratings, Seed: c.Seed}
	if err := sizes.Check(); err != nil {
		return usageError(err)
	}
	ratingsPath, itemsPath := c.paths()
	for _, path := range []string{ratingsPath, itemsPath} {
		if _, err := os.Lstat(path); !c.Force && !errors.Is(err, fs.ErrNotExist) {
			return errors.Join(err, fmt.Errorf("%s is in the way; --force replaces it", path))
		}
	}
	if err := os.MkdirAll(c.Output, 0o750); err != nil {
		return err
	}
	world := sizes.World()
	if err := writeCSV(ctx, itemsPath, []string{"item", "title", "genre"}, itemRecords(world)); err != nil {
		return err
	}
	if err := writeCSV(ctx, ratingsPath, []string{"user", "item", "rating", "timestamp"}, ratingRecords(world)); err != nil {
		return err
	}
	fmt.Fprintf(console.Err, "Wrote %s and %s.\n", ratingsPath, itemsPath)
	return nil
}

func itemRecords(world *dataset.World) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for _, item := range world.Items {
			genres := make([]string, len(item.Tags))
			for i, tag := range item.Tags {
				_, genres[i], _ = strings.Cut(tag.Name, ":")
			}
			if !yield([]string{item.ID, item.Title, strings.Join(genres, "|")}) {
				return
			}
		}
	}
}

func ratingRecords(world *dataset.World) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		record := make([]string, 4)
		for r := range world.Ratings {
			record[0], record[1], record[2], record[3] = r.User, r.Item, strconv.Itoa(int(r.Rating)), strconv.FormatInt(r.Time, 10)
			if !yield(record) {
				return
			}
		}
	}
}

// writeCSV writes the whole file or, if stopped, none of it.
func writeCSV(ctx context.Context, path string, header []string, records iter.Seq[[]string]) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // a no-op after success; otherwise the first error is the one to report
	w := csv.NewWriter(file)
	err = w.Write(header)
	for record := range records {
		if err = errors.Join(err, ctx.Err(), w.Write(record)); err != nil {
			return err
		}
	}
	if w.Flush(); w.Error() != nil {
		return w.Error()
	}
	return file.CloseAtomicallyReplace()
}
