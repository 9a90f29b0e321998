package ingest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// absent is the column of a role that a table does not have.
const absent = -1

// role is what a column is for.
type role struct {
	name  string
	flag  string   // names the column; empty for a command without column flags
	usual []string // folded names, best first
	given []string // by the flag: names or numbers, of which a table needs one
	loose bool     // the usual names serve if the table has none of the given
}

const (
	userWords = "user customer reviewer member visitor account client buyer shopper reader listener subscriber " +
		"person profile player session"
	itemWords = "item movie product book film track song article video game recipe anime business content offer show"
	itemCodes = "isbn isbn13 sku asin parentasin iid stockcode productcode itemcode ean upc artistid"
)

func withSuffix(words string, suffixes ...string) (names []string) {
	for _, suffix := range suffixes {
		for word := range strings.FieldsSeq(words) {
			names = append(names, word+suffix)
		}
	}
	return names
}

func userRole(given []string) role {
	usual := append(withSuffix(userWords, "id", "", "idx", "key", "number", "ids", "s", "name"), "uid", "email")
	return role{name: "user", flag: "--user-column", usual: usual, given: given}
}

func itemRole(given []string) role {
	usual := slices.Concat(withSuffix(itemWords, "id"), strings.Fields(itemCodes),
		withSuffix(itemWords+" artist", "", "idx", "key", "number", "ids", "name", "title"), []string{"title"})
	return role{name: "item", flag: "--item-column", usual: usual, given: given}
}

func newRole(name, usual string, given ...string) role {
	given = slices.DeleteFunc(slices.Clone(given), func(name string) bool { return name == "" })
	return role{name: name, flag: "--" + name + "-column", usual: strings.Fields(usual), given: given}
}

// A RecBole type, or a unit: "user_id:token", "Rating (1-5)".
var nameSuffix = regexp.MustCompile(`(?::(?:token|float)(?:_seq)?|\s*\(.*\))$`)

// words splits a column's name at whatever is not a letter or a digit, in lower case.
func words(name string) []string {
	if len(name) > maxTagBytes { // a cell of data, in the search for the header
		return nil
	}
	return strings.FieldsFunc(strings.ToLower(nameSuffix.ReplaceAllString(name, "")), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// fold makes "User-ID", "user_id" and "userId" the same.
func fold(name string) string { return strings.Join(words(name), "") }

// match returns the column among names that has one of the role's names, or absent.
func (r role) match(names []string) int {
	if column := r.matchGiven(names); column != absent {
		return column
	}
	return indexOfFirst(names, r.usual)
}

func (r role) matchGiven(names []string) int {
	var folded []string
	for _, name := range r.given {
		if columnNumber(name) > 0 {
			continue
		}
		if column := slices.Index(names, name); column >= 0 {
			return column
		}
		folded = append(folded, fold(name))
	}
	return indexOfFirst(names, folded)
}

// columnNumber is 0 for a name, even one such as "007" or "2024.1".
func columnNumber(name string) int {
	if number, _ := strconv.Atoi(name); strconv.Itoa(number) == name {
		return number
	}
	return 0
}

func indexOfFirst(names, wanted []string) int {
	folded := make([]string, len(names))
	for i, name := range names {
		folded[i] = fold(name)
	}
	for _, name := range wanted {
		if column := slices.Index(folded, name); column >= 0 && name != "" {
			return column
		}
	}
	return absent
}

// columnChoice hands out a table's columns to roles, each column once, and keeps the first error.
type columnChoice struct {
	table  *table
	taken  map[int]bool
	chosen []string // for the log
	err    error
}

func newColumnChoice(t *table) *columnChoice { return &columnChoice{table: t, taken: map[int]bool{}} }

// assign sets each role's column: first those that flags name, then the others by their usual names.
func (c *columnChoice) assign(roles []role, columns ...*int) {
	for i, r := range roles {
		*columns[i] = c.given(r)
		if c.taken[*columns[i]] {
			c.fail("%s names a column that is already in use", r.flag)
		}
		c.take(r, *columns[i])
	}
	for i, r := range roles {
		if *columns[i] == absent && !slices.Contains(r.given, "none") {
			free := slices.Clone(c.table.names)
			for column := range c.taken {
				if column < len(free) {
					free[column] = ""
				}
			}
			*columns[i] = c.take(r, indexOfFirst(free, r.usual))
		}
	}
}

// given returns the column that the role's flag names, or absent.
func (c *columnChoice) given(r role) int {
	if column := r.matchGiven(c.table.names); column != absent || len(r.given) == 0 {
		return column
	}
	for _, name := range r.given {
		if number := columnNumber(name); number > 0 && number <= c.table.width {
			return number - 1
		}
	}
	if !r.loose && !slices.Contains(r.given, "none") {
		c.fail("%s %s is not one of the columns", r.flag, quote(strings.Join(r.given, ",")))
	}
	return absent
}

func (c *columnChoice) take(r role, column int) int {
	if column == absent {
		return absent
	}
	label := c.table.label(column)
	if names := c.table.names; len(r.given) == 0 && column < len(names) && r.match(names[column:column+1]) == 0 &&
		indexOfFirst(names[column+1:], []string{fold(label)}) != absent {
		c.fail("two columns are named %s: rename one", quote(label))
	}
	c.taken[column] = true
	c.chosen = append(c.chosen, r.name+" = "+label)
	return column
}

// nextFree returns the first column without a role, or absent.
func (c *columnChoice) nextFree() int {
	for column := range c.table.width {
		if !c.taken[column] {
			return column
		}
	}
	return absent
}

// require gives a role that has no column the next free one of a table without a header, or fails.
func (c *columnChoice) require(r role, column *int) {
	if *column == absent && c.table.names == nil {
		*column = c.take(r, c.nextFree())
	}
	if *column != absent {
		return
	}
	switch first := c.table.sample[0].cells; {
	case len(first) == 1 && c.table.separator != "" && strings.ContainsAny(first[0], ",;\t|"):
		c.fail("each row is one quoted cell, as when a spreadsheet opens a file with the wrong separator and " +
			"saves it: export it again")
	case r.flag == "":
		c.fail("there is no %s column: name it %q in the header", r.name, r.name)
	default:
		c.fail("there is no %s column: name it with %s", r.name, r.flag)
	}
}

// fail records an error that ends with what the table looks like.
func (c *columnChoice) fail(format string, args ...any) {
	if c.err != nil {
		return
	}
	t, shown := c.table, "The columns are "
	cells, at := t.names, place{}
	if cells == nil {
		cells, at, shown = t.sample[0].cells, t.sample[0].place, "There is no header, and the first row is "
	}
	for i, value := range cells[:min(len(cells), 30)] {
		if i > 0 {
			shown += ", "
		}
		shown += quote(value)
	}
	c.err = t.errorAt(at, fmt.Errorf("%s. %s", fmt.Sprintf(format, args...), shown))
}

// describe lists the columns that were chosen and those that were not.
func (c *columnChoice) describe() string {
	var unused []string
	for column := range c.table.width {
		if !c.taken[column] && (cell(c.table.names, column) != "" || len(c.table.values(column)) > 0) {
			unused = append(unused, c.table.label(column))
		}
	}
	text := strings.Join(c.chosen, ", ")
	if len(unused) > 0 {
		text += "; not used: " + shortList(unused)
	}
	return text
}

func shortList(names []string) string {
	const shown = 8
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// label is a column's name in messages.
func (t *table) label(column int) string {
	name := cell(t.names, column)
	if name == "" {
		return "column " + strconv.Itoa(column+1)
	}
	if quoted := quote(name); quoted != `"`+name+`"` {
		return quoted
	}
	return name
}
