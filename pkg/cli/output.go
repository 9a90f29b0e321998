package cli

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"io"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// outputFormat is how results are written.
type outputFormat string

const (
	formatAuto  outputFormat = "auto"
	formatTable outputFormat = "table"
	formatJSONL outputFormat = "jsonl"
	formatCSV   outputFormat = "csv"
)

// outputFlags is embedded by each command that prints rows.
type outputFlags struct {
	Format outputFormat `enum:"auto,table,jsonl,csv" default:"auto" help:"table, jsonl or csv. auto is a table on a terminal, and JSON Lines otherwise."`
}

// formatFor settles "auto".
func (f outputFlags) formatFor(w io.Writer) outputFormat {
	if f.Format != formatAuto {
		return f.Format
	}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return formatTable
	}
	return formatJSONL
}

// openOutput starts a run of rows on w. The caller must flush it.
func (f outputFlags) openOutput(w io.Writer, columns ...string) *output {
	return newOutput(w, f.formatFor(w), columns...)
}

// cell is one value of a row. The zero cell is absent: empty in a table or CSV, and null in JSON.
type cell struct {
	kind   cellKind
	text   string
	list   []string
	number float64
	bits   int
}

// listSeparator joins several texts in one cell.
const listSeparator = " | "

type cellKind uint8

const (
	absentKind  cellKind = iota
	textKind             // users' text, which each format must keep as text
	listKind             // several texts
	literalKind          // written the same in every format
	floatKind
)

func textCell(s string) cell      { return cell{kind: textKind, text: s} }
func listCell(list []string) cell { return cell{kind: listKind, list: list} }
func boolCell(b bool) cell        { return cell{kind: literalKind, text: strconv.FormatBool(b)} }

func intCell[T ~int | ~int32 | ~int64](n T) cell {
	return cell{kind: literalKind, text: strconv.FormatInt(int64(n), 10)}
}

// floatCell has four decimals in a table, and is exact otherwise. NaN and infinities are absent.
func floatCell[T float32 | float64](x T) cell {
	c := cell{kind: floatKind, number: float64(x), bits: 64}
	if math.IsNaN(c.number) || math.IsInf(c.number, 0) {
		return cell{}
	}
	if _, single := any(x).(float32); single {
		c.bits = 32
	}
	return c
}

// plain is the cell's exact value, unquoted.
func (c cell) plain() string {
	switch c.kind {
	case listKind:
		return strings.Join(c.list, listSeparator)
	case floatKind:
		return strconv.FormatFloat(c.number, 'g', -1, c.bits)
	default:
		return c.text
	}
}

// output writes rows under a header. A failed write is reported by flush.
type output struct {
	rowEncoder
	buffer *bufio.Writer
	table  *tabwriter.Writer // nil unless the format is a table
}

func newOutput(w io.Writer, format outputFormat, columns ...string) *output {
	out := &output{buffer: bufio.NewWriterSize(w, 1<<16)}
	var sink io.Writer = out.buffer
	if format == formatTable {
		out.table = tabwriter.NewWriter(out.buffer, 0, 0, 2, ' ', 0)
		sink = out.table
	}
	out.rowEncoder = newRowEncoder(sink, format, columns)
	if format != formatJSONL {
		header := make([]cell, len(columns))
		for i, name := range columns {
			header[i] = textCell(name)
		}
		out.row(header...)
	}
	return out
}

// encoderTo returns an encoder of further rows, so that other goroutines can prepare them for write.
func (o *output) encoderTo(w io.Writer) rowEncoder { return newRowEncoder(w, o.format, o.columns) }

// write adds rows that were encoded elsewhere, and flushes.
func (o *output) write(encoded []byte) error {
	_, _ = o.sink.Write(encoded) // the buffer keeps the error
	return o.flush()
}

// flush writes out all rows so far. A table's columns are aligned between one flush and the next.
func (o *output) flush() error {
	if o.table != nil {
		_ = o.table.Flush() // the buffer keeps the error
	}
	return o.buffer.Flush()
}

// rowEncoder writes rows without a header, to a buffer that cannot fail or that keeps its error.
type rowEncoder struct {
	sink    io.Writer
	format  outputFormat
	columns []string
	csv     *csv.Writer
	fields  []string
	line    []byte
}

func newRowEncoder(sink io.Writer, format outputFormat, columns []string) rowEncoder {
	e := rowEncoder{sink: sink, format: format, columns: columns}
	if format == formatCSV {
		// Hidden from csv, which would otherwise share, and so flush, the sink's own buffer.
		e.csv = csv.NewWriter(struct{ io.Writer }{sink})
	}
	return e
}

// row writes one cell for each column.
func (e *rowEncoder) row(cells ...cell) {
	if e.format == formatJSONL {
		e.line = append(e.line[:0], '{')
		for i, c := range cells {
			if i > 0 {
				e.line = append(e.line, ',')
			}
			e.line = c.appendJSON(append(appendJSONString(e.line, e.columns[i]), ':'))
		}
		e.line = append(e.line, "}\n"...)
		_, _ = e.sink.Write(e.line)
		return
	}
	e.fields = e.fields[:0]
	if e.format == formatCSV {
		for _, c := range cells {
			e.fields = append(e.fields, c.forSpreadsheet())
		}
		_ = e.csv.Write(e.fields)
		e.csv.Flush()
		return
	}
	for _, c := range cells {
		e.fields = append(e.fields, c.forTerminal())
	}
	_, _ = io.WriteString(e.sink, strings.Join(e.fields, "\t")+"\n")
}

func (c cell) appendJSON(line []byte) []byte {
	switch c.kind {
	case absentKind:
		return append(line, "null"...)
	case textKind:
		return appendJSONString(line, c.text)
	case listKind:
		line = append(line, '[')
		for i, s := range c.list {
			if i > 0 {
				line = append(line, ',')
			}
			line = appendJSONString(line, s)
		}
		return append(line, ']')
	default:
		return append(line, c.plain()...)
	}
}

func appendJSONString(line []byte, s string) []byte {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(line, '"'), s...), '"')
	}
	quoted, _ := json.Marshal(s) // any string can be encoded
	return append(line, quoted...)
}

var signedNumber = regexp.MustCompile(`^[-+][0-9]+(\.[0-9]+)?$`)

// forSpreadsheet puts an apostrophe before text that a spreadsheet would run as a formula. An id
// such as -42 is no formula, and stays as written.
func (c cell) forSpreadsheet() string {
	s := c.plain()
	if c.kind != textKind && c.kind != listKind {
		return s
	}
	first, _ := utf8.DecodeRuneInString(strings.TrimSpace(s))
	if strings.ContainsRune("=+-@＝＋－＠", first) && !signedNumber.MatchString(s) {
		return "'" + s
	}
	return s
}

// forTerminal quotes text that would break the table or steer the terminal.
func (c cell) forTerminal() string {
	if c.kind == floatKind {
		return strconv.FormatFloat(c.number, 'f', 4, c.bits)
	}
	s := c.plain()
	if strings.ContainsFunc(s, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
		return strconv.Quote(s)
	}
	return s
}
