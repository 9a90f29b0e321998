package dataset

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// MaxIDBytes is the longest user or item id, in a file or in a request.
const MaxIDBytes = 1024

// Strings packs a list of strings into two allocations that hold no pointers.
type Strings struct {
	Text string
	Ends []int64
}

// PackStrings copies list.
func PackStrings(list []string) Strings {
	ends, end := make([]int64, len(list)), int64(0)
	for i, s := range list {
		end += int64(len(s))
		ends[i] = end
	}
	return Strings{Text: strings.Join(list, ""), Ends: ends}
}

// Len is the number of strings.
func (s Strings) Len() int { return len(s.Ends) }

// At returns string i.
func (s Strings) At(i int32) string {
	if i == 0 {
		return s.Text[:s.Ends[0]]
	}
	return s.Text[s.Ends[i-1]:s.Ends[i]]
}

// Check reports whether strings from outside the process are in range and valid UTF-8.
func (s Strings) Check() error {
	start := int64(0)
	for i, end := range s.Ends {
		if end < start || end > int64(len(s.Text)) {
			return fmt.Errorf("string %d lies outside the text", i)
		}
		if !utf8.ValidString(s.Text[start:end]) {
			return fmt.Errorf("string %d is not UTF-8", i)
		}
		start = end
	}
	return nil
}

// IDs maps opaque ids to dense indices and back. The first Sorted ids are in byte order, so indices
// do not depend on the order of the rows. Ids added after training follow, in byte order too.
type IDs struct {
	Strings
	Sorted int
}

// NewIDs indexes distinct ids that are already in byte order.
func NewIDs(sorted []string) *IDs { return &IDs{Strings: PackStrings(sorted), Sorted: len(sorted)} }

// Index returns the index of id, or -1.
func (ids *IDs) Index(id string) int32 {
	for _, run := range [2][2]int{{0, ids.Sorted}, {ids.Sorted, ids.Len()}} {
		at, found := sort.Find(run[1]-run[0], func(i int) int { return strings.Compare(id, ids.At(int32(run[0]+i))) })
		if found {
			return int32(run[0] + at)
		}
	}
	return -1
}

// Before reports whether the id at index a sorts before the one at b.
func (ids *IDs) Before(a, b int32) bool {
	if int(max(a, b)) < ids.Sorted {
		return a < b
	}
	return ids.At(a) < ids.At(b)
}

// Check reports whether ids from outside the process are in order.
func (ids *IDs) Check() error {
	if ids.Sorted < 0 || ids.Sorted > ids.Len() {
		return errors.New("the count of sorted ids is out of range")
	}
	if err := ids.Strings.Check(); err != nil {
		return err
	}
	for i := int32(1); int(i) < ids.Len(); i++ {
		if int(i) != ids.Sorted && ids.At(i-1) >= ids.At(i) {
			return fmt.Errorf("id %d is out of order", i)
		}
	}
	return nil
}

// withAdded keeps the first Sorted ids, and replaces those after them with the new ones among names.
func (ids *IDs) withAdded(names []string) *IDs {
	all := make([]string, ids.Sorted)
	for i := range all {
		all[i] = ids.At(int32(i))
	}
	for _, name := range names {
		if at := ids.Index(name); at < 0 || int(at) >= ids.Sorted {
			all = append(all, name)
		}
	}
	slices.Sort(all[ids.Sorted:])
	return &IDs{Strings: PackStrings(all), Sorted: ids.Sorted}
}
