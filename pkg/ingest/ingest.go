// Package ingest reads users' files into a dataset.
package ingest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/usher-rec/usher/pkg/dataset"
)

func eachRow(path string, stdin io.Reader, each func(cells []string) error) error {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		stdin = file
	}
	lines, separator := bufio.NewScanner(stdin), ""
	for n := 1; lines.Scan(); n++ {
		line := strings.ToValidUTF8(lines.Text(), "?")
		if n == 1 {
			for _, separator = range []string{"::", "\t", ",", " "} {
				if strings.Contains(line, separator) {
					break
				}
			}
			if first := strings.ToLower(line); strings.HasPrefix(first, "user") || strings.HasPrefix(first, "item") || strings.HasPrefix(first, "movie") {
				continue
			}
		}
		if err := each(strings.Split(line, separator)); err != nil {
			return fmt.Errorf("%s line %d: %w", path, n, err)
		}
	}
	return lines.Err()
}

// Load reads ratings, events and items.
func Load(ratings, events []string, items []dataset.Item, stdin io.Reader) (*dataset.Dataset, error) {
	var b dataset.Builder
	for i, path := range append(ratings, events...) {
		err := eachRow(path, stdin, func(cells []string) (err error) {
			if len(cells) < 2 {
				return fmt.Errorf("too few columns")
			}
			value, time := 1.0, int64(dataset.NoTime)
			if len(cells) > 2 {
				value, err = strconv.ParseFloat(cells[2], 32)
			}
			if len(cells) > 3 && err == nil {
				time, err = strconv.ParseInt(cells[3], 10, 64)
			}
			if i < len(ratings) && len(cells) > 2 {
				b.AddRating(cells[0], cells[1], float32(value), time)
			} else {
				b.AddEvent(cells[0], cells[1], float32(value), time)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	d, _ := b.Build(items)
	return d, nil
}

// ReadItems reads an items file.
func ReadItems(path string, stdin io.Reader) (items []dataset.Item, err error) {
	err = eachRow(path, stdin, func(cells []string) error {
		item := dataset.Item{ID: cells[0], Title: cells[min(1, len(cells)-1)]}
		for _, genre := range strings.Split(cells[len(cells)-1], "|") {
			item.Tags = append(item.Tags, dataset.Tag{Name: "genre:" + genre, Role: dataset.Summary})
		}
		items = append(items, item)
		return nil
	})
	return items, err
}

// ReadPairs calls each for every user and item in a file, or in stdin if path is "-".
func ReadPairs(_ context.Context, path string, stdin io.Reader, each func(user, item string) error) error {
	return eachRow(path, stdin, func(cells []string) error { return each(cells[0], cells[min(1, len(cells)-1)]) })
}

// ReadUsers calls each for every user in a file, or in stdin if path is "-".
func ReadUsers(_ context.Context, path string, stdin io.Reader, each func(user string) error) error {
	return eachRow(path, stdin, func(cells []string) error { return each(cells[0]) })
}
