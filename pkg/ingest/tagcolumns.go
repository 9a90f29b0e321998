package ingest

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/usher-rec/usher/pkg/dataset"
)

// singulars maps the usual names of columns that hold lists to the name of their tags.
var singulars = map[string]string{
	"genres": "genre", "categories": "category", "tags": "tag", "keywords": "keyword", "authors": "author",
	"directors": "director", "actors": "actor", "artists": "artist", "brands": "brand", "languages": "language",
	"countries": "country", "topics": "topic", "labels": "label", "classes": "class", "styles": "style",
	"colors": "color", "colours": "colour", "platforms": "platform", "publishers": "publisher",
}

func knownTagNames() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(singulars)), maps.Values(singulars))
}

// tagName is what goes before the tags of a column: "Genres" gives "genre", "Book-Author" "book_author".
func tagName(header string) string {
	name := strings.Join(words(header), "_")
	return cmp.Or(singulars[name], name)
}

// tagColumn gathers the cells of a column that may give tags. Whether it does is decided at the end,
// so that the order of the rows does not matter.
type tagColumn struct {
	label   string // in messages
	own     string // the column's name as a tag, if its cells are flags
	family  string // what goes before its tags
	renamed bool   // the family was given as NAME=COLUMN
	role    dataset.Role
	chosen  bool   // by a flag
	known   bool   // its name is a usual one for tags
	listBy  string // the separators that its cells may hold lists with
	refused bool   // it turned out to hold free text
	indices map[string]int32
	cells   []string // distinct
	uses    []tagUse
}

type tagUse struct{ item, cell int32 }

type boundTags struct {
	*tagColumn
	at int
}

// tagColumns are the candidates of all the shards of an items file.
type tagColumns struct {
	all    []*tagColumn
	unused []string
}

var columnRange = regexp.MustCompile(`^(\d{1,9})-(\d{1,9})$`)

// bind returns the columns of a table that flags name and, unless they name the tags, all that are free.
func (tags *tagColumns) bind(choice *columnChoice, options ItemOptions) (bound []boundTags) {
	t := choice.table
	use := func(at int, family string, role dataset.Role, chosen bool) {
		if at != absent && !slices.ContainsFunc(bound, func(b boundTags) bool { return b.at == at }) {
			bound = append(bound, boundTags{tags.column(t, at, family, role, chosen), at})
			choice.taken[at] = true
		}
	}
	useNamed := func(flag string, specs []string, tagRole dataset.Role) {
		find := func(name string) int { return choice.given(role{flag: flag, given: []string{name}}) }
		for _, spec := range specs {
			family, name, renamed := strings.Cut(spec, "=")
			if !renamed {
				family, name = "", spec
			}
			if ends := columnRange.FindStringSubmatch(name); ends != nil {
				for at, last := find(ends[1]), find(ends[2]); at != absent && at <= last; at++ {
					use(at, family, tagRole, true)
				}
			} else if at := t.tagColumn(name); at != absent {
				use(at, family, tagRole, true)
			} else {
				use(find(name), family, tagRole, true)
			}
		}
	}
	useNamed("--tag-columns", options.Tags, dataset.Feature)
	useNamed("--filter-columns", options.Filters, dataset.FilterOnly)
	use(t.tagColumn(options.Summary), "", dataset.Feature, true)
	for at := range t.width {
		if !choice.taken[at] && len(options.Tags) == 0 {
			use(at, "", dataset.Feature, false)
		} else if !choice.taken[at] && !slices.Contains(tags.unused, t.label(at)) {
			tags.unused = append(tags.unused, t.label(at))
		}
	}
	return bound
}

// tagColumn returns the column with a number, or with a name in the singular or the plural.
func (t *table) tagColumn(name string) int {
	if number := columnNumber(name); number > 0 && number <= t.width {
		return number - 1
	}
	for at := range t.width {
		if header := t.tagHeader(at); header != "" && tagName(header) == tagName(name) {
			return at
		}
	}
	return absent
}

func (t *table) tagHeader(at int) string {
	if t.names == nil && t.width == 3 && at == 2 { // MovieLens: id, title, genres
		return "genres"
	}
	return cell(t.names, at)
}

func (tags *tagColumns) column(t *table, at int, family string, role dataset.Role, chosen bool) *tagColumn {
	label, header := t.label(at), t.tagHeader(at)
	if i := slices.IndexFunc(tags.all, func(c *tagColumn) bool { return c.label == label }); i >= 0 {
		return tags.all[i]
	}
	number := strconv.Itoa(at + 1)
	noun := strings.TrimSuffix(strings.Join(words(header), "_"), "_id") // "main_category_id" is about a category
	noun = noun[strings.LastIndex(noun, "_")+1:]
	c := &tagColumn{
		label: label, own: cmp.Or(tidy(strings.ToValidUTF8(header, "")), number), renamed: family != "",
		family: cmp.Or(tagName(family), tagName(header), "column"+number), role: role, chosen: chosen,
		known: slices.Contains(knownTagNames(), noun), listBy: "|", indices: map[string]int32{},
	}
	if _, list := singulars[noun]; strings.HasSuffix(header, ":token_seq") {
		c.listBy = " "
	} else if list || noun == "genre" {
		c.listBy = "|;,"
	}
	tags.all = append(tags.all, c)
	return c
}

// check refuses a cell past the limits. A column that nobody asked for is left out instead.
func (c *tagColumn) check(cell string) error {
	if c.refused {
		return nil
	}
	wanted := c.chosen || c.known
	if !wanted && (isFreeText(cell) || !utf8.ValidString(cell)) {
		c.refused, c.indices, c.cells, c.uses = true, nil, nil, nil
		return nil
	}
	if len(cell) > maxTagBytes {
		values := splitList(cell, c.listBy)
		if len(values) > maxItemTags {
			return badRowf("%s has more tags than the limit of %d", c.label, maxItemTags)
		}
		if i := slices.IndexFunc(values, func(value string) bool { return len(value) > maxTagBytes }); i >= 0 {
			return badRowf("tag %s is longer than the limit of %d bytes", quote(values[i]), maxTagBytes)
		}
	}
	return checkUTF8(cell)
}

func isFreeText(cell string) bool {
	const longestTag = 120
	return strings.Contains(cell, "://") || len(cell) > longestTag &&
		slices.ContainsFunc(splitList(cell, "|"), func(value string) bool { return len(value) > longestTag })
}

func (c *tagColumn) add(item int, cell string) {
	if c.refused || cell == "" {
		return
	}
	index, known := c.indices[cell]
	if !known {
		index, cell = int32(len(c.cells)), strings.Clone(cell)
		c.indices[cell], c.cells = index, append(c.cells, cell)
	}
	c.uses = append(c.uses, tagUse{int32(item), index})
}
