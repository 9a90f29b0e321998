package ingest

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
)

// separators are in order of preference: one that comes later is more likely to be part of a cell.
var separators = []string{"::", "\x01", "\t", ";", ",", "|", " "}

var (
	errOpenQuote   = errors.New("a quote that opens here is never closed")
	errManyColumns = fmt.Errorf("there are more columns than the limit of %d", maxColumns)
)

// delimited reads rows of separated cells. A line with quotes goes through encoding/csv; any other
// is simply cut, which is several times faster.
type delimited struct {
	lines     *lines
	separator string
	first     int // the line on which the last row began
	cells     []string
	quoted    *csv.Reader
	feed      feed
}

func newDelimited(text *lines, plainList bool) (*delimited, error) {
	for trim(text.block) == "" {
		text.number += strings.Count(text.block, "\n")
		if err := text.fill(); errors.Is(err, io.EOF) {
			return nil, errEmpty
		} else if err != nil {
			return nil, err
		}
	}
	best, bestFit := ",", 0
	if plainList {
		best = "\t"
	}
	for _, separator := range separators {
		fit, uncut := separatorFit(text.block, separator)
		if plainList && (separator == " " || uncut >= fit) {
			continue
		}
		if separator == " " { // titles and times hold spaces too
			fit = (fit + 1) / 2
		}
		if fit > bestFit {
			best, bestFit = separator, fit
		}
	}
	return splitBy(text, best), nil
}

// separatorFit counts the rows at the start of text that a separator cuts into the same number of
// cells, and those that it does not cut.
func separatorFit(text, separator string) (fit, uncut int) {
	sample := newLines(strings.NewReader(""), utf8Name)
	sample.block = text
	trial := splitBy(sample, separator)
	widths := map[int]int{}
	for range 200 {
		cells, err := trial.next()
		width := len(cells)
		if errors.Is(err, io.EOF) {
			break
		} else if errors.Is(err, errManyColumns) {
			width = maxColumns
		}
		if widths[width]++; width > 1 {
			fit = max(fit, widths[width])
		}
	}
	return fit, widths[1]
}

func splitBy(text *lines, separator string) *delimited {
	d := &delimited{lines: text, separator: separator, feed: feed{lines: text}}
	d.quoted = csv.NewReader(&d.feed)
	d.quoted.Comma, d.quoted.TrimLeadingSpace = rune(separator[0]), separator != "\t"
	d.quoted.FieldsPerRecord, d.quoted.ReuseRecord = -1, true
	return d
}

func (d *delimited) columns() []string { return nil }

func (d *delimited) place() place { return place{"line", d.first} }

func (d *delimited) format() string {
	return d.lines.describe(fmt.Sprintf("text separated by %q", d.separator))
}

func (d *delimited) next() ([]string, error) {
	for {
		line, err := d.lines.next()
		d.first = d.lines.number
		if err != nil {
			return nil, err
		}
		cells, err := d.split(line)
		if err != nil {
			return nil, err
		}
		if len(cells) > maxColumns {
			return nil, errManyColumns
		}
		blank := true
		for i, cell := range cells {
			if cells[i] = trim(cell); cells[i] == "NULL" || cells[i] == `\N` { // how databases write no value
				cells[i] = ""
			}
			blank = blank && cells[i] == ""
		}
		if !blank {
			return cells, nil
		}
	}
}

func (d *delimited) split(line string) ([]string, error) {
	if d.separator == " " {
		line = trim(line)
	}
	if len(d.separator) > 1 || !strings.Contains(line, `"`) {
		return d.cut(line), nil
	}
	if strings.Contains(line, `\"`) { // MySQL's way to put a quote in a cell, unless the line is sound as it is
		if cells, err := d.parse(line, false); err == nil {
			return cells, nil
		}
		line = strings.ReplaceAll(line, `\"`, `""`)
	}
	cells, err := d.parse(line, true)
	_, malformed := errors.AsType[*csv.ParseError](err)
	switch {
	case d.feed.err != nil && !errors.Is(d.feed.err, io.EOF):
		return nil, d.feed.err
	case !malformed:
		return cells, err
	case d.lines.number > d.first: // the lines that it swallowed are lost, so this row cannot be skipped
		return nil, errOpenQuote
	case d.feed.err != nil:
		return nil, badRow{errOpenQuote}
	case errors.Is(err, csv.ErrBareQuote): // 12" single
		d.quoted.LazyQuotes = true
		defer func() { d.quoted.LazyQuotes = false }()
		return d.parse(line, false)
	}
	return d.cut(line), nil // "Weird Al" Yankovic
}

func (d *delimited) cut(line string) []string {
	d.cells = d.cells[:0]
	for more := true; more && len(d.cells) <= maxColumns; {
		var cell string
		cell, line, more = strings.Cut(line, d.separator)
		d.cells = append(d.cells, cell)
		if d.separator == " " {
			line = strings.TrimLeft(line, " \t")
		}
	}
	return d.cells
}

func (d *delimited) parse(line string, mayContinue bool) ([]string, error) {
	d.feed = feed{lines: d.lines, pending: line + "\n", mayContinue: mayContinue}
	return d.quoted.Read()
}

// feed hands encoding/csv one line, and another only when it asks, which it does inside quotes.
type feed struct {
	lines       *lines
	pending     string
	mayContinue bool
	sent        int
	err         error // why there was no further line
}

func (f *feed) Read(p []byte) (int, error) {
	if f.pending == "" {
		switch {
		case !f.mayContinue:
			return 0, io.EOF
		case f.sent > maxRowBytes:
			f.err = fmt.Errorf("%w: is a quote left open?", errLongLine)
		default:
			f.pending, f.err = f.lines.next()
		}
		if f.err != nil {
			return 0, f.err
		}
		f.pending += "\n"
	}
	n := copy(p, f.pending)
	f.pending, f.sent = f.pending[n:], f.sent+n
	return n, nil
}
