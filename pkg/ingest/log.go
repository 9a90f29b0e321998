package ingest

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize"
)

// sourceLog gathers what was read from one source, and what was left out.
type sourceLog struct {
	skipBadRows bool
	skipHint    bool // the command has --skip-bad-rows
	files, rows int
	format      string
	notes       []string
	counts      map[string]int
	skipped     int
	firstSkip   error
}

func (l *sourceLog) note(text string) {
	if !slices.Contains(l.notes, text) {
		l.notes = append(l.notes, text)
	}
}

// count adds to a note that is printed after its total.
func (l *sourceLog) count(what string, n int) {
	if n == 0 {
		return
	}
	if l.counts == nil {
		l.counts = map[string]int{}
	}
	if l.counts[what] == 0 {
		l.note(what)
	}
	l.counts[what] += n
}

// skip returns err, unless it is about one row and those are skipped.
func (l *sourceLog) skip(err error) error {
	if _, bad := errors.AsType[badRow](err); !bad || !l.skipHint {
		return err
	}
	if !l.skipBadRows {
		return fmt.Errorf("%w (--skip-bad-rows skips such rows)", err)
	}
	if l.skipped++; l.firstSkip == nil {
		l.firstSkip = err
	}
	return nil
}

// finish prints the log, or refuses a source that gave nothing.
func (l *sourceLog) finish(w io.Writer, source Source) error {
	switch {
	case l.rows == 0 && l.skipped > 0:
		return fmt.Errorf("every row is bad; the first is %w", l.firstSkip)
	case l.rows == 0:
		return fmt.Errorf("%s has no rows of data", source.name())
	case l.files > 1:
		l.format = fmt.Sprintf("%d files of %s", l.files, l.format)
	}
	fmt.Fprintf(w, "Read %s: %s (%s)\n", source.name(), plural(l.rows, "row"), l.format)
	for _, note := range l.notes {
		if n, counted := l.counts[note]; counted {
			printCount(w, note, n)
		} else {
			fmt.Fprintf(w, "  %s\n", note)
		}
	}
	if l.skipped > 0 {
		fmt.Fprintf(w, "  bad rows skipped: %s; the first is %v\n", humanize.Comma(int64(l.skipped)), l.firstSkip)
	}
	return nil
}

func printCount(w io.Writer, what string, n int) {
	if n > 0 {
		fmt.Fprintf(w, "  %s: %s\n", what, humanize.Comma(int64(n)))
	}
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
