package ingest_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/ingest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func at(locations ...string) (sources []ingest.Source) {
	for _, location := range locations {
		sources = append(sources, ingest.Source{Location: location})
	}
	return sources
}

// folder writes files, given as name and content in turn, and returns their folder.
func folder(t testing.TB, files ...string) string {
	t.Helper()
	root := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(root, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// load reads content as standard input, which is the ratings unless the options name other sources.
func load(t testing.TB, content string, options ingest.Options) (data *dataset.Dataset, log string, err error) {
	var printed strings.Builder
	options.Stdin, options.Log = strings.NewReader(content), &printed
	if options.Ratings == nil && options.Events == nil {
		options.Ratings = at("-")
	}
	data, err = ingest.Load(t.Context(), options, nil)
	return data, printed.String(), err
}

func loadItems(t testing.TB, content string, options ingest.ItemOptions) (items []dataset.Item, log string, err error) {
	var printed strings.Builder
	options.Stdin, options.Log = strings.NewReader(content), &printed
	if options.Source.Location == "" {
		options.Source.Location = "-"
	}
	items, err = ingest.LoadItems(t.Context(), options)
	return items, printed.String(), err
}

// rows writes each rating as user/item=value@time, and then each event with "x" for "=".
func rows(d *dataset.Dataset) string {
	var all []string
	for i, matrix := range []*dataset.Matrix{d.Ratings, d.Events} {
		for e := range matrix.Entries {
			text := fmt.Sprintf("%s/%s%c%g", d.Users.At(e.User), d.Items.At(e.Item), "=x"[i], e.Value)
			if e.Time != dataset.NoTime {
				text += fmt.Sprintf("@%d", e.Time)
			}
			all = append(all, text)
		}
	}
	return strings.Join(all, " ")
}

func wantRows(t *testing.T, content string, options ingest.Options, want string, logged ...string) {
	t.Helper()
	data, log, err := load(t, content, options)
	if err != nil {
		t.Fatal(err)
	}
	if got := rows(data); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	wantText(t, log, logged...)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", parts)
	}
	wantText(t, err.Error(), parts...)
}

func encoded(as encoding.Encoding, text string) string { return must(as.NewEncoder().String(text)) }

func packed(text string, writer func(io.Writer) io.WriteCloser) string {
	var out bytes.Buffer
	w := writer(&out)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return out.String()
}

func gzipped(text string) string {
	return packed(text, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

func zstded(text string) string {
	return packed(text, func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) })
}

// repeated joins format for each number from 0 up to n.
func repeated(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}
