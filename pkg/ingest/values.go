package ingest

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/usher-rec/usher/pkg/dataset"
)

// parseNumber reads a finite number, with a decimal point or a decimal comma.
func parseNumber(text string) (float64, bool) {
	if len(text) == 1 && text[0]-'0' <= 9 {
		return float64(text[0] - '0'), true
	}
	number, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

func isNumber(text string) bool {
	_, ok := parseNumber(text)
	return ok
}

func parseValue(kind, text string) (float32, error) {
	number, ok := parseNumber(text)
	if !ok {
		return 0, badRowf("%s %s is not a number", kind, quote(text))
	}
	if math.Abs(number) > maxValue {
		return 0, badRowf("%s %s is beyond the limit of %g", kind, quote(text), maxValue)
	}
	if number == 0 { // -0 too
		return 0, nil
	}
	return float32(number), nil
}

var (
	thousands       = regexp.MustCompile(`^[1-9]\d{0,2}(?:(?:,\d{3})+|(?:\.\d{3})+)$`)
	spacedThousands = regexp.MustCompile(`^[1-9]\d{0,2}(?:\p{Zs}\d{3})+$`)
)

// parseCount reads a count, which unlike a rating may have its thousands marked. A file separated by
// commas does not use them as decimal marks, and one separated by semicolons often does.
func parseCount(text, separator string) (float32, error) {
	if len(text) > 4 && spacedThousands.MatchString(text) {
		text = strings.Join(strings.Fields(text), "")
	}
	if len(text) > 4 && thousands.MatchString(text) {
		switch comma := strings.Contains(text, ","); {
		case comma && separator == ",":
			text = strings.ReplaceAll(text, ",", "")
		case comma || separator == ";":
			return 0, badRowf("count %s may have a decimal mark or a thousands mark: write it without", quote(text))
		}
	}
	return parseValue("count", text)
}

// idColumn reads the user or item ids of a table.
type idColumn struct {
	kind   string
	column int
	text   bool // the file has no types, so a cell may be an artefact of whatever wrote it
	quoted bool // the ids were quoted twice, and still have one pair of quotes
	floats bool // every id is written like 12.0, as pandas does to a column that once had a gap
}

var (
	wholeFloat = regexp.MustCompile(`^(?:[1-9]\d*|0)\.0$|^\d\.\d{15,}e\+\d\d$`)
	rounded    = regexp.MustCompile(`^\d(?:[.,]\d+)?E\+\d+$`)
)

func newIDColumn(t *table, kind string, column int, log *sourceLog) idColumn {
	c := idColumn{kind: kind, column: column, text: t.separator != ""}
	if c.floats = c.text && all(t.values(column), wholeFloat.MatchString); c.floats {
		log.note(kind + " ids written like 12.0 are read as whole numbers")
	}
	if c.quoted = c.text && most(t.values(column), inQuotes); c.quoted {
		log.note("a second pair of quotes is taken off the " + kind + " ids")
	}
	return c
}

func inQuotes(text string) bool { return len(text) > 2 && text[0] == '"' && text[len(text)-1] == '"' }

func (c idColumn) read(cells []string) (string, error) {
	id := cell(cells, c.column)
	if c.text && len(id) > 2 {
		switch {
		case c.quoted && inQuotes(id):
			id = id[1 : len(id)-1]
		case c.floats && wholeFloat.MatchString(id):
			if number, _ := parseNumber(id); strings.Contains(id, "e") {
				id = strconv.FormatFloat(number, 'f', -1, 64)
			}
			id = strings.TrimSuffix(id, ".0")
		case id[0] == '#' && spreadsheetError.MatchString(id):
			return "", badRowf("%s id %s is a spreadsheet's error", c.kind, quote(id))
		case strings.IndexByte(id, '+') > 0 && rounded.MatchString(id):
			return "", badRowf("%s id %s was rounded by a spreadsheet: export the column as text", c.kind, quote(id))
		}
	}
	switch {
	case id == "":
		return "", badRowf("the %s id is empty", c.kind)
	case !c.text && (id[0] == '[' || id[0] == '{') && validJSON(id):
		return "", badRowf("%s id %s is a list or an object: each row must be about one %s", c.kind, quote(id), c.kind)
	case len(id) > dataset.MaxIDBytes:
		return "", badRowf("%s id %s is longer than the limit of %d bytes", c.kind, quote(id), dataset.MaxIDBytes)
	}
	return id, checkUTF8(id)
}

var spreadsheetError = regexp.MustCompile(`^#(?:N/A|NAME\?|(?:REF|VALUE|DIV/0|NUM|NULL)!)$`)

func checkUTF8(text string) error {
	if !utf8.ValidString(text) {
		return badRowf("%s is not valid UTF-8: name the file's encoding with --encoding", quote(text))
	}
	return nil
}
