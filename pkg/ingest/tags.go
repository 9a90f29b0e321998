package ingest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/usher-rec/usher/pkg/dataset"
)

// flagFamily goes before the tags from columns of 0 and 1, unless they are given a name.
const flagFamily = "flag"

// apply gives items the tags of the columns that have some.
func (tags *tagColumns) apply(items []dataset.Item, summary string, log *sourceLog) error {
	var columns []*tagColumn
	tagsOf := map[*tagColumn][][]string{} // by distinct cell
	for _, c := range tags.all {
		if values := c.values(); values != nil {
			columns, tagsOf[c] = append(columns, c), values
		} else if c.refused || len(c.cells) > 0 {
			tags.unused = append(tags.unused, c.label)
		}
	}
	summary, err := summaryFamily(columns, summary)
	if err != nil {
		return err
	}
	families := map[string]map[string]bool{} // each family's tags, by its description
	for _, c := range columns {
		described := c.family
		if c.family == summary {
			c.role, described = dataset.Summary, c.family+" (the summary feature)"
		} else if c.role == dataset.FilterOnly {
			described += " (for filters only)"
		}
		if families[described] == nil {
			families[described] = map[string]bool{}
		}
		if err := c.give(items, tagsOf[c], families[described]); err != nil {
			return err
		}
	}
	for i := range items {
		if err := checkTagCount(&items[i]); err != nil {
			return err
		}
	}
	for _, described := range slices.Sorted(maps.Keys(families)) {
		if names := slices.Collect(maps.Keys(families[described])); len(names) > 0 {
			log.note(fmt.Sprintf("%s: %s, such as %s", described, plural(len(names), "tag"), quote(slices.Min(names))))
		}
	}
	if len(tags.unused) > 0 {
		log.note("not used (--tag-columns names the tags): " + shortList(tags.unused))
	}
	return nil
}

func (c *tagColumn) give(items []dataset.Item, values [][]string, seen map[string]bool) error {
	tags := make([][]dataset.Tag, len(values))
	for i, list := range values {
		for _, value := range list {
			tag := dataset.Tag{Name: c.family + ":" + value, Role: c.role}
			tags[i], seen[tag.Name] = append(tags[i], tag), true
		}
	}
	for _, use := range c.uses {
		item := &items[use.item]
		if item.Tags = append(item.Tags, tags[use.cell]...); len(item.Tags) > 2*maxItemTags {
			if err := checkTagCount(item); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkTagCount first drops repeats, which a file with a row for each user's tagging has many of.
func checkTagCount(item *dataset.Item) error {
	slices.SortFunc(item.Tags, func(a, b dataset.Tag) int { return strings.Compare(a.Name, b.Name) })
	if item.Tags = slices.Compact(item.Tags); len(item.Tags) > maxItemTags {
		return fmt.Errorf("item %s has more tags than the limit of %d", quote(item.ID), maxItemTags)
	}
	return nil
}

// values returns the tag values of each distinct cell, or nil if the column gives no tags.
func (c *tagColumn) values() [][]string {
	if len(c.cells) == 0 {
		return nil
	}
	values := make([][]string, len(c.cells))
	if all(c.cells, func(cell string) bool { _, ok := parseFlag(cell); return ok }) && !c.known {
		if !c.renamed {
			c.family = flagFamily
		}
		for i, cell := range c.cells {
			if set, _ := parseFlag(cell); set {
				values[i] = []string{c.own}
			}
		}
		if len(c.cells) == 1 && !c.chosen { // the same for all says nothing
			return nil
		}
		return values
	}
	separator := ""
	for _, candidate := range c.listBy {
		if slices.ContainsFunc(c.cells, func(cell string) bool { return strings.ContainsRune(cell, candidate) }) {
			separator = string(candidate)
			break
		}
	}
	for i, cell := range c.cells {
		for _, value := range splitList(cell, separator) {
			if value = tidy(value); !isBlankTag(value) {
				values[i] = append(values[i], value)
			}
		}
	}
	if !c.chosen && !c.known && !c.looksLikeTags(values) {
		return nil
	}
	return values
}

// looksLikeTags reports whether a column holds words that items share, not numbers, dates or remarks.
func (c *tagColumn) looksLikeTags(values [][]string) bool {
	counts, total := map[string]int{}, 0
	for _, use := range c.uses {
		for _, value := range values[use.cell] {
			counts[value]++
			total++
		}
	}
	if len(counts) < 2 || 2*len(counts) > total {
		return false
	}
	names, clock := slices.Sorted(maps.Keys(counts)), newClock("")
	spaced := make([]string, min(len(names), 50))
	for i := range spaced {
		spaced[i] = names[i*len(names)/len(spaced)]
	}
	return most(spaced, func(value string) bool {
		return strings.ContainsFunc(value, unicode.IsLetter) && !clock.isTime(value)
	})
}

func isBlankTag(value string) bool {
	return slices.Contains([]string{"", "(no genres listed)", "n/a", "#n/a", "nan", "null", "-"}, strings.ToLower(value))
}

// splitList reads a list as JSON, Python or PostgreSQL write it, or else cuts it at any of separators.
func splitList(cell, separators string) (values []string) {
	if last := len(cell) - 1; last > 0 && (cell[0] == '[' && cell[last] == ']' || cell[0] == '{' && cell[last] == '}') {
		if cell[0] == '[' && validJSON(cell) {
			for _, value := range gjson.Parse(cell).Array() {
				values = append(values, cmp.Or(value.Get("name").Str, value.String()))
			}
			return values
		}
		if yaml.Unmarshal([]byte("["+cell[1:last]+"]"), &values) == nil && checkUTF8(strings.Join(values, ",")) == nil {
			return values
		}
	}
	return strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune(separators, r) })
}

// summaryFamily returns the tags that were asked for, or else the likeliest to be genres.
func summaryFamily(columns []*tagColumn, wanted string) (string, error) {
	var families []string
	for _, c := range columns {
		if wanted != "" && (c.family == tagName(wanted) || fold(c.label) == fold(wanted) || c.label == "column "+wanted) {
			return c.family, nil
		}
		if c.role != dataset.FilterOnly {
			families = append(families, c.family)
		}
	}
	slices.Sort(families)
	switch families = slices.Compact(families); {
	case wanted == "none" || wanted == "" && len(families) == 0:
		return "", nil
	case wanted != "":
		return "", fmt.Errorf("--summary-column %s is not a column with tags; those are: %s",
			quote(wanted), cmp.Or(shortList(families), "none"))
	}
	for _, usual := range []string{"genre", "category", "class", "type", "tag"} {
		if i := slices.IndexFunc(families, func(family string) bool { return strings.HasSuffix(family, usual) }); i >= 0 {
			return families[i], nil
		}
	}
	return families[0], nil
}
