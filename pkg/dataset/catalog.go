package dataset

import (
	"maps"
	"slices"
)

// Role says what a tag is used for. Each role includes those before it.
type Role uint8

// The roles of a tag.
const (
	FilterOnly Role = iota // requests can filter by it
	Feature                // models learn from it
	Summary                // it is a value of the summary matrix's feature
)

// Tag is a value with its column, such as "genre:Crime".
type Tag struct {
	Name string
	Role Role
}

// Item is what an items file says of one item.
type Item struct {
	ID, Title   string
	Tags        []Tag
	Unavailable bool
	Group       string // empty for an item on its own
}

// Catalog is an items file under dense indices. Its per-item lists cover all of Dataset.Items.
type Catalog struct {
	Titles   Strings
	Tags     *IDs
	Roles    []Role  // by tag
	ItemTags *Matrix // items × tags, without values
	Listed   []bool  // in the items file, and available
	Groups   []int32 // by item: a number below the item count, or -1; nil when no item has a group
}

// TagsOf returns the fitted items × tags pattern of the tags with at least the given role, or nil
// if no item has one.
func (d *Dataset) TagsOf(role Role) *Matrix {
	c := d.Catalog
	if c == nil {
		return nil
	}
	tags := c.ItemTags.Filter(func(e Entry) bool { return int(e.User) < d.FittedItems() && c.Roles[e.Item] >= role })
	if tags.Len() == 0 {
		return nil
	}
	tags.Starts = tags.Starts[:d.FittedItems()+1]
	return tags
}

// WithItems returns the same rows under a new items file, whose ids are distinct. Fitted items keep
// their indices, so models fitted on d still apply.
func (d *Dataset) WithItems(items []Item) *Dataset {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.ID
	}
	out := *d
	out.Items = d.Items.withAdded(names)
	out.Catalog = newCatalog(out.Items, items)
	return &out
}

func newCatalog(ids *IDs, items []Item) *Catalog {
	byIndex, roles := make([]*Item, ids.Len()), map[string]Role{}
	for i := range items {
		byIndex[ids.Index(items[i].ID)] = &items[i]
		for _, tag := range items[i].Tags {
			roles[tag.Name] = max(roles[tag.Name], tag.Role)
		}
	}
	names := slices.Sorted(maps.Keys(roles))
	c := &Catalog{
		Tags:     NewIDs(names),
		ItemTags: &Matrix{Cols: len(names), Starts: make([]int64, 1, ids.Len()+1)},
		Listed:   make([]bool, ids.Len()),
		Groups:   slices.Repeat([]int32{-1}, ids.Len()),
	}
	for _, name := range names {
		c.Roles = append(c.Roles, roles[name])
	}
	titles, groups := make([]string, ids.Len()), map[string]int32{}
	var tags []int32
	for i, item := range byIndex {
		if item != nil {
			titles[i], c.Listed[i], tags = item.Title, !item.Unavailable, tags[:0]
			for _, tag := range item.Tags {
				tags = append(tags, c.Tags.Index(tag.Name))
			}
			slices.Sort(tags)
			c.ItemTags.Index = append(c.ItemTags.Index, slices.Compact(tags)...)
			if item.Group != "" {
				if _, known := groups[item.Group]; !known {
					groups[item.Group] = int32(len(groups))
				}
				c.Groups[i] = groups[item.Group]
			}
		}
		c.ItemTags.Starts = append(c.ItemTags.Starts, int64(c.ItemTags.Len()))
	}
	c.Titles = PackStrings(titles)
	if len(groups) == 0 {
		c.Groups = nil
	}
	return c
}
