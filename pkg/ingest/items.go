package ingest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/usher-rec/usher/pkg/dataset"
)

// ItemOptions say where the items are, and how to read them. A column is named by its header or by
// its number from 1; "none" leaves it out, and no name means the usual ones.
type ItemOptions struct {
	Access
	Source                      Source
	Header                      []string // names for the columns of a file that has none
	ID, Title, Available, Group string
	// Tags are the columns that models learn from, and Filters those for filters alone. Each is a
	// column or a range such as 6-24, after an optional "NAME=" to go before its tags.
	Tags, Filters []string
	// Summary names the tags that are the summary matrix's feature.
	Summary string
}

const (
	titleNames = "title name movietitle booktitle producttitle itemtitle productname itemname moviename bookname " +
		"trackname songname artistname gamename displayname primarytitle originaltitle"
	availableNames = "available isavailable availability instock isinstock active isactive"
	groupNames     = "group groupid itemgroupid workid"
)

// itemReader gathers the rows of an items file by id.
type itemReader struct {
	ItemOptions
	log     sourceLog
	items   []dataset.Item
	indices map[string]int
	tags    tagColumns
}

type itemLayout struct {
	id                      idColumn
	title, available, group int
	tags                    []boundTags
}

// LoadItems reads an items file. Rows with the same id are one item, with the tags of them all.
func LoadItems(ctx context.Context, options ItemOptions) ([]dataset.Item, error) {
	options.Log = cmp.Or(options.Log, io.Discard)
	r := &itemReader{ItemOptions: options, log: options.newLog(), indices: map[string]int{}}
	id := newRole("id", "", r.ID)
	id.flag = "--item-id-column"
	id.usual = slices.Concat(withSuffix(itemWords, "id"), []string{"id"}, itemRole(nil).usual)
	roles := []role{
		id, newRole("title", titleNames, r.Title), newRole("available", availableNames, r.Available),
		newRole("group", groupNames, r.Group),
	}
	err := r.Source.eachTable(ctx, r.Access, func(t *table) error {
		r.log.files++
		if len(r.Header) > 0 && t.separator != "" {
			t.setNames(append(slices.Clone(r.Header), make([]string, max(t.width-len(r.Header), 0))...))
		} else {
			t.findHeader(append(roles, role{usual: knownTagNames()})...)
			t.findUnknownHeader()
		}
		var columns itemLayout
		return t.each(ctx, &r.log,
			func() (err error) { columns, err = r.chooseColumns(t, roles); return err },
			func(cells []string) error { return r.readRow(t, &columns, cells) })
	})
	if err != nil {
		return nil, err
	}
	if len(r.items) > 0 {
		if err := r.tags.apply(r.items, r.Summary, &r.log); err != nil {
			return nil, fileError(r.Source.name(), err)
		}
		r.summarize()
	}
	if err := r.log.finish(r.Log, r.Source); err != nil {
		return nil, err
	}
	return r.items, nil
}

func (r *itemReader) chooseColumns(t *table, roles []role) (l itemLayout, err error) {
	var id, group int
	choice := newColumnChoice(t)
	choice.assign(roles[:3], &id, &l.title, &l.available)
	choice.require(roles[0], &id)
	if l.title == absent && r.Title == "" {
		if t.names == nil {
			l.title = choice.take(roles[1], choice.nextFree())
		} else if roles[1].match(t.names) == id { // items known by their titles
			l.title = id
		}
	}
	// The group may share its column, usually with the title.
	grouping := newColumnChoice(t)
	if r.Group == "title" && l.title != absent {
		group = l.title
	} else if grouping.assign(roles[3:], &group); grouping.err != nil {
		return l, grouping.err
	}
	l.group = choice.take(roles[3], group)
	described := strings.Join(choice.chosen, ", ")
	l.tags = r.tags.bind(choice, r.ItemOptions)
	r.log.note("columns: " + described)
	l.id = newIDColumn(t, "item", id, &r.log)
	return l, choice.err
}

func (r *itemReader) readRow(t *table, l *itemLayout, cells []string) error {
	if err := t.checkWidth(cells, min(t.width, 2)); err != nil {
		return err
	}
	id, err := l.id.read(cells)
	if err != nil {
		return err
	}
	title, group := cell(cells, l.title), cell(cells, l.group)
	for _, text := range []string{title, group} {
		if len(text) > maxTitleBytes {
			return badRowf("%s is longer than the limit of %d bytes", quote(text), maxTitleBytes)
		}
		if err := checkUTF8(text); err != nil {
			return err
		}
	}
	available, err := parseAvailable(cell(cells, l.available))
	if err != nil {
		return err
	}
	for _, column := range l.tags {
		if err := column.check(cell(cells, column.at)); err != nil {
			return err
		}
	}
	index, known := r.indices[id]
	if !known {
		index, id = len(r.items), strings.Clone(id)
		r.indices[id], r.items = index, append(r.items, dataset.Item{ID: id})
	}
	item := &r.items[index]
	if title = tidy(title); item.Title != "" && title != "" && item.Title != title {
		r.log.count("rows that give an item a second title, of which the first in byte order is kept", 1)
	}
	item.Title, item.Group = leastFilled(item.Title, title), leastFilled(item.Group, tidy(group))
	item.Unavailable = item.Unavailable || !available
	for _, column := range l.tags {
		column.add(index, cell(cells, column.at))
	}
	return nil
}

// tidy returns a copy of text on one line, with its accents in the form that people type.
func tidy(text string) string {
	return strings.Clone(norm.NFC.String(strings.Join(strings.Fields(text), " ")))
}

// leastFilled chooses between two values in a way that does not depend on the order of the rows.
func leastFilled(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return min(a, b)
}

func parseFlag(text string) (set, ok bool) {
	switch strings.ToLower(text) {
	case "1", "1.0", "true", "t", "yes", "y":
		return true, true
	case "0", "0.0", "false", "f", "no", "n":
		return false, true
	}
	return false, false
}

func parseAvailable(text string) (bool, error) {
	if set, ok := parseFlag(text); ok {
		return set, nil
	}
	if stock, ok := parseNumber(text); ok {
		return stock > 0, nil
	}
	if text == "" {
		return true, nil
	}
	switch fold(text) {
	case "available", "instock", "active", "preorder", "backorder":
		return true, nil
	case "unavailable", "outofstock", "soldout", "inactive", "discontinued":
		return false, nil
	}
	return false, badRowf("availability %s is not true, false, yes, no or a number: "+
		"fix it, or give --available-column none", quote(text))
}

func (r *itemReader) summarize() {
	unavailable, grouped, groups := 0, 0, map[string]bool{}
	for _, item := range r.items {
		if item.Unavailable {
			unavailable++
		}
		if item.Group != "" {
			grouped, groups[item.Group] = grouped+1, true
		}
	}
	if len(r.items) < r.log.rows {
		r.log.note("rows gathered by id into " + plural(len(r.items), "item"))
	}
	r.log.count("items not available", unavailable)
	if grouped > 0 {
		r.log.note(fmt.Sprintf("%s in %s; a list shows one item of a group",
			plural(grouped, "item"), plural(len(groups), "group")))
	}
}
