package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// rowReader yields the rows of one file or query, as trimmed text.
type rowReader interface {
	// next returns cells that are valid until the next call, or io.EOF. It may be called again after a badRow.
	next() ([]string, error)
	// place is where the last row was.
	place() place
	// columns is nil for delimited text, whose header is a row like any other. It may grow.
	columns() []string
	format() string
}

type place struct {
	unit   string
	number int
}

// badRow is a fault in one row that leaves the others readable.
type badRow struct{ error }

func badRowf(format string, args ...any) error { return badRow{fmt.Errorf(format, args...)} }

// quote shows a value from a file in a message.
func quote(value string) string {
	if len(value) > 80 {
		return fmt.Sprintf("%.60q…", value)
	}
	return strconv.Quote(value)
}

type row struct {
	cells []string
	place place
	err   error
}

// The sample, from which the header and the kinds of the columns are told.
const (
	sampleRows  = 1000
	sampleBytes = 4 << 20
	headerRows  = 30 // a header is no further down than this
)

// table is one file or query, with its first rows read ahead.
type table struct {
	name      string
	reader    rowReader
	separator string   // of delimited text; empty for formats that name their own columns
	names     []string // nil without a header
	width     int
	sample    []row
	ended     bool  // the sample is all there is
	at        place // of the row being visited
	above     int   // rows skipped above the table
}

func newTable(name string, reader rowReader) (*table, error) {
	t := &table{name: name, reader: reader}
	widths := map[int]int{}
	for size := 0; len(t.sample) < sampleRows && size < sampleBytes && !t.ended; {
		cells, err := reader.next()
		if _, bad := errors.AsType[badRow](err); err != nil && !bad {
			if t.ended = errors.Is(err, io.EOF); !t.ended {
				return nil, t.errorAt(reader.place(), err)
			}
			break
		}
		t.sample = append(t.sample, row{slices.Clone(cells), reader.place(), err})
		for _, cell := range cells {
			size += len(cell) + 16
		}
		if widths[len(cells)]++; len(cells) > 0 && (t.width < 2 || len(cells) > 1 && widths[len(cells)] >= widths[t.width]) {
			t.width = len(cells)
		}
	}
	if text, ok := reader.(*delimited); ok {
		t.separator = text.separator
	} else {
		t.setNames(reader.columns())
	}
	if len(t.sample) == 0 && t.separator != "" {
		return nil, fileError(name, errEmpty)
	}
	if t.width == 0 && len(t.sample) > 0 && t.sample[0].err != nil {
		return nil, t.errorAt(t.sample[0].place, t.sample[0].err)
	}
	return t, nil
}

func (t *table) setNames(names []string) { t.names, t.width = names, len(names) }

func (t *table) errorAt(at place, err error) error {
	if at.number == 0 || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errUnclearEncoding) {
		return fileError(t.name, err)
	}
	return fmt.Errorf("%s: %w", t.where(at), err)
}

func (t *table) where(at place) string { return fmt.Sprintf("%s %s %d", t.name, at.unit, at.number) }

// findHeader takes as the header the first row that names the most roles, and drops any title above it.
func (t *table) findHeader(roles ...role) {
	if t.separator == "" {
		return
	}
	top, used := t.sample[:min(len(t.sample), headerRows)], 0
	for _, r := range top {
		used = max(used, countFilled(r.cells))
	}
	header, best, fullRows := -1, 0, 0
	for i, r := range top {
		named := map[int]bool{}
		for _, role := range roles {
			named[role.match(r.cells)] = true
		}
		delete(named, absent)
		filled, numeric := countFilled(r.cells), slices.ContainsFunc(r.cells, isNumber)
		// One known name may be an id or a title by chance, so the row must look like a header too.
		plausible := fullRows == 0 && !numeric && filled >= min(used, 2) && len(r.cells) >= t.width
		if used == 1 && i > 0 {
			plausible = headsList(r, top[:i])
		}
		if len(named) > best && (len(named) > 1 || plausible) {
			header, best = i, len(named)
		}
		if filled >= t.width {
			if fullRows++; numeric && t.width > 2 { // the data has begun
				break
			}
		}
	}
	if header >= 0 {
		t.takeHeader(header)
	}
}

func countFilled(cells []string) (filled int) {
	for _, cell := range cells {
		if cell != "" {
			filled++
		}
	}
	return filled
}

var (
	remark   = regexp.MustCompile(`^#|^sep=|\s`)
	sureName = regexp.MustCompile(`(?i)...id$`)
)

// headsList reports whether a known name below the top of a single column is its header. A title there
// is as wide as the data, and "visitor" may be someone's id, though "visitor_id" is not.
func headsList(name row, above []row) bool {
	const titleRows = 4
	isData := func(r row) bool { return !remark.MatchString(strings.Join(r.cells, "")) }
	sure := sureName.MatchString(strings.Join(name.cells, ""))
	return len(above) <= titleRows && (sure || !slices.ContainsFunc(above, isData))
}

func (t *table) takeHeader(at int) {
	t.setNames(t.sample[at].cells)
	t.above += at
	t.sample = t.sample[at+1:]
}

// findUnknownHeader is for a table in which findHeader knew no names. It drops a title, and takes the
// first row as the header if it has a word over a column of numbers, and nothing that looks like data.
func (t *table) findUnknownHeader() {
	if t.names != nil {
		return
	}
	isTitle := func(cells []string) bool {
		return len(cells) > 0 && !isNumber(cells[0]) && strings.Join(cells[1:], "") == ""
	}
	for t.width > 1 && len(t.sample) > 1 && isTitle(t.sample[0].cells) {
		t.sample, t.above = t.sample[1:], t.above+1
	}
	overNumbers := false
	for column, name := range t.sample[0].cells {
		if name != "" {
			below := t.values(column)[1:]
			if isNumber(name) || slices.Contains(below, name) {
				return
			}
			overNumbers = overNumbers || most(below, isNumber)
		}
	}
	if overNumbers {
		t.takeHeader(0)
	}
}

// values returns the sample's cells in one column, without the empty ones.
func (t *table) values(column int) (values []string) {
	for _, r := range t.sample {
		if value := cell(r.cells, column); value != "" {
			values = append(values, value)
		}
	}
	return values
}

// cell is empty for a column that the row lacks, and for absent.
func cell(cells []string, column int) string {
	if uint(column) >= uint(len(cells)) {
		return ""
	}
	return cells[column]
}

func all(values []string, test func(string) bool) bool {
	return len(values) > 0 && !slices.ContainsFunc(values, func(value string) bool { return !test(value) })
}

// most reports whether at least half of values pass.
func most(values []string, test func(string) bool) bool {
	passed := 0
	for _, value := range values {
		if test(value) {
			passed++
		}
	}
	return passed > 0 && 2*passed >= len(values)
}

// checkWidth refuses a row whose cells may have slid into the wrong columns.
func (t *table) checkWidth(cells []string, needed int) error {
	for len(cells) > t.width && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	if t.separator != "" && (len(cells) < needed || len(cells) > t.width) {
		return badRowf("expected %d columns but found %d in %s", t.width, len(cells), quote(strings.Join(cells, t.separator)))
	}
	return nil
}

var totals = regexp.MustCompile(`^(?:Grand |GRAND )?(?:Totals?|TOTALS?):?$`)

// each visits every row below the header. It calls bind first, and again whenever a JSON file brings
// a new key. Rows that visit finds bad stop it, unless the log skips them.
func (t *table) each(ctx context.Context, log *sourceLog, bind func() error, visit func(cells []string) error) error {
	if len(t.sample) == 0 {
		return nil
	}
	if err := bind(); err != nil {
		return err
	}
	log.count("rows above the table skipped", t.above)
	var last, beforeLast string // the first cells of the rows that were read
	for n := 0; ; n++ {
		r, err := t.row(n, bind)
		if errors.Is(err, io.EOF) {
			log.format = t.reader.format()
			if t.separator != "" && last != beforeLast && totals.MatchString(last) {
				return t.errorAt(t.at, errors.New("the last row holds totals: remove it"))
			}
			return nil
		} else if err != nil {
			return err
		}
		if n%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if t.at = r.place; r.err == nil {
			if t.separator != "" && slices.Equal(r.cells, t.names) {
				log.count("repeats of the header skipped", 1)
				continue
			}
			r.err = visit(r.cells)
		}
		if r.err == nil {
			log.rows, last, beforeLast = log.rows+1, cell(r.cells, 0), last
		} else if err := log.skip(t.errorAt(t.at, r.err)); err != nil {
			return err
		}
	}
}

func (t *table) row(n int, bind func() error) (row, error) {
	if n < len(t.sample) {
		return t.sample[n], nil
	}
	if t.ended {
		return row{}, io.EOF
	}
	cells, err := t.reader.next()
	if errors.Is(err, io.EOF) {
		return row{}, io.EOF
	}
	r := row{cells, t.reader.place(), err}
	if names := t.reader.columns(); len(names) > t.width {
		t.setNames(names)
		return r, bind()
	}
	return r, nil
}
