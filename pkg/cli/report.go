package cli

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/usher-rec/usher/pkg/evaluate/report"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// reportFlags say how results are shown.
type reportFlags struct {
	outputFlags
	Report string `placeholder:"FILE" help:"Also write one self-contained HTML page, with plots."`
}

// checkWritable fails if a result could not be written to path, or would replace one of the inputs or
// others. An empty path asks for no file.
func (f *inputFlags) checkWritable(path string, others ...string) error {
	if path == "" {
		return nil
	}
	existing, err := os.Stat(path)
	if err == nil && !existing.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	for _, other := range slices.Concat(f.Ratings, f.Events, []string{f.Items}, others) {
		if info, _ := os.Stat(other); other == path || os.SameFile(existing, info) {
			return usageError(fmt.Errorf("cannot write %s: another flag names that file", path))
		}
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return pending.Cleanup()
}

// writeWhole replaces the file at path with all of content, or leaves it as it was.
func writeWhole(path string, content []byte) error {
	if err := renameio.WriteFile(path, content, 0o644, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func writeReport(path string, page *report.Page) error {
	var html bytes.Buffer
	if err := page.WriteHTML(&html); err != nil {
		return err
	}
	return writeWhole(path, html.Bytes())
}

// writeTrainReport writes the figures of a snapshot's manifest as an HTML page.
func writeTrainReport(path string, snap *snapshot.Snapshot) error {
	return writeReport(path, report.Training(&snap.Manifest))
}

// show prints a page, and writes it as HTML if asked.
func (f *reportFlags) show(console *Console, page *report.Page) error {
	var printed error
	if format := f.formatFor(console.Out); format == formatTable {
		printed = printTables(console.Out, page)
	} else {
		printSummary(console.Err, page)
		printed = printRecords(console.Out, format, page.Sections)
	}
	if f.Report == "" {
		return printed
	}
	if err := writeReport(f.Report, page); err != nil {
		return err
	}
	fmt.Fprintf(console.Err, "Wrote %s.\n", f.Report)
	return printed
}

func printSummary(w io.Writer, page *report.Page) {
	for _, h := range page.Headlines {
		fmt.Fprintf(w, "%s\n  %s.\n  %s\n\n", h.Label, h.Claim, h.Detail)
	}
	for _, fact := range page.Facts {
		fmt.Fprintln(w, fact)
	}
}

// printTables prints a page for people, without its long tables.
func printTables(w io.Writer, page *report.Page) error {
	printSummary(w, page)
	for _, section := range page.Sections {
		if section.Detail {
			continue
		}
		fmt.Fprintf(w, "\n%s\n", section.Title)
		var names []string
		for _, column := range section.Columns {
			names = append(names, column.Name)
		}
		out := newOutput(w, formatTable, names...)
		for _, row := range section.Rows {
			cells := make([]cell, len(row))
			for i, column := range section.Columns {
				value, margin := column.Format(row[i])
				cells[i] = textCell(value + margin)
			}
			out.row(cells...)
		}
		if err := out.flush(); err != nil {
			return err
		}
	}
	return nil
}

// printRecords prints every table exactly, with its name in each row. A CSV file has one header, so
// there the tables share all their columns.
func printRecords(w io.Writer, format outputFormat, sections []report.Section) error {
	size := 1
	if format == formatCSV {
		size = max(len(sections), 1)
	}
	for together := range slices.Chunk(sections, size) {
		names := []string{"table"}
		var records []map[string]cell
		for _, section := range together {
			for _, row := range section.Rows {
				record := map[string]cell{"table": textCell(section.Name)}
				put := func(name string, value cell) {
					if record[name] = value; !slices.Contains(names, name) {
						names = append(names, name)
					}
				}
				for i, column := range section.Columns {
					if column.Text {
						put(column.Name, textCell(row[i].Text))
					} else {
						put(column.Name, exactCell(row[i].Number))
					}
					if column.Interval {
						put(column.Name+"_margin", exactCell(row[i].Margin))
					}
				}
				records = append(records, record)
			}
		}
		out := newOutput(w, format, names...)
		for _, record := range records {
			cells := make([]cell, len(names))
			for i, name := range names {
				cells[i] = record[name]
			}
			out.row(cells...)
		}
		if err := out.flush(); err != nil {
			return err
		}
	}
	return nil
}

// exactCell writes a count without an exponent.
func exactCell(x float64) cell {
	if x == float64(int32(x)) && !math.IsNaN(x) {
		return intCell(int32(x))
	}
	return floatCell(x)
}
