package snapshot

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

func encodeData(d *dataset.Dataset) model.Arrays {
	arrays := model.Arrays{
		"fitted_items": {Ints: []int32{int32(d.FittedItems())}},
		"scale":        {Floats: []float32{d.Scale.Min, d.Scale.Max}},
		"relevant":     {Floats: []float32{d.Relevant}},
	}
	putStrings(arrays, "users", d.Users.Strings)
	putStrings(arrays, "items", d.Items.Strings)
	for name, m := range map[string]*dataset.Matrix{"ratings": d.Ratings, "events": d.Events} {
		arrays.PutMatrix(name, m)
		arrays[name+".value"] = model.Array{Floats: m.Value} // due even when there are no rows
	}
	if d.Catalog != nil {
		encodeCatalog(arrays, d.Catalog)
	}
	return arrays
}

func encodeCatalog(arrays model.Arrays, c *dataset.Catalog) {
	putStrings(arrays, "titles", c.Titles)
	putStrings(arrays, "tags", c.Tags.Strings)
	arrays.PutMatrix("item_tags", c.ItemTags)
	roles, listed := make([]byte, len(c.Roles)), make([]byte, len(c.Listed))
	for tag, role := range c.Roles {
		roles[tag] = byte(role)
	}
	for item, is := range c.Listed {
		if is {
			listed[item] = 1
		}
	}
	arrays["roles"], arrays["listed"] = model.Array{Bytes: roles}, model.Array{Bytes: listed}
	if c.Groups != nil {
		arrays["groups"] = model.Array{Ints: c.Groups}
	}
}

func decodeData(arrays model.Arrays) (*dataset.Dataset, error) {
	r := &model.Reader{Arrays: arrays}
	fitted := r.Int("fitted_items", 0, math.MaxInt32)
	d := &dataset.Dataset{
		Users: readIDs(r, "users", model.AnyLength), Items: readIDs(r, "items", fitted), Relevant: r.Float("relevant"),
	}
	d.Ratings, d.Events = r.Matrix("ratings", d.Users.Len(), fitted), r.Matrix("events", d.Users.Len(), fitted)
	if scale := r.Floats("scale", 2); r.Err == nil {
		d.Scale = dataset.Scale{Min: scale[0], Max: scale[1]}
		r.Require(d.Scale.Min <= d.Scale.Max, "scale", "its ends are out of order")
	}
	if r.Has("listed") {
		d.Catalog = decodeCatalog(r, d.Items.Len())
	}
	if r.Err != nil {
		return nil, fmt.Errorf("data: %w", r.Err)
	}
	return d, nil
}

func decodeCatalog(r *model.Reader, items int) *dataset.Catalog {
	c := &dataset.Catalog{Titles: readStrings(r, "titles", items), Tags: readIDs(r, "tags", model.AnyLength)}
	requireSound(r, "titles", c.Titles.Check())
	c.ItemTags = r.Pattern("item_tags", items, c.Tags.Len())
	for _, role := range readCodes(r, "roles", c.Tags.Len(), byte(dataset.Summary)) {
		c.Roles = append(c.Roles, dataset.Role(role))
	}
	listed := readCodes(r, "listed", items, 1)
	c.Listed = make([]bool, len(listed))
	for item, code := range listed {
		c.Listed[item] = code == 1
	}
	if r.Has("groups") {
		c.Groups = r.Ints("groups", items, -1, int32(items-1))
	}
	return c
}

func readCodes(r *model.Reader, name string, n int, most byte) []byte {
	codes := r.Bytes(name, n)
	r.Require(len(codes) == 0 || slices.Max(codes) <= most, name, "a value is out of range")
	return codes
}

// Text and bytes share their memory in both directions, which is safe because neither is changed.
func putStrings(arrays model.Arrays, name string, s dataset.Strings) {
	arrays[name+".text"] = model.Array{Bytes: unsafe.Slice(unsafe.StringData(s.Text), len(s.Text))}
	arrays[name+".ends"] = model.Array{Longs: s.Ends}
}

func readStrings(r *model.Reader, name string, n int) dataset.Strings {
	text := r.Bytes(name+".text", model.AnyLength)
	return dataset.Strings{Text: unsafe.String(unsafe.SliceData(text), len(text)), Ends: r.Longs(name+".ends", n)}
}

// readIDs reads ids whose first run has the given length; AnyLength means that there is one run.
func readIDs(r *model.Reader, name string, sorted int) *dataset.IDs {
	ids := &dataset.IDs{Strings: readStrings(r, name, model.AnyLength), Sorted: sorted}
	if sorted == model.AnyLength {
		ids.Sorted = ids.Len()
	}
	r.Require(ids.Len() <= math.MaxInt32, name, "there are too many")
	if r.Err == nil {
		requireSound(r, name, ids.Check())
	}
	return ids
}

func requireSound(r *model.Reader, name string, fault error) {
	if fault != nil {
		r.Require(false, name, fault.Error())
	}
}
