package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// History is a store's records at one moment, and the state that they add up to. It is immutable.
type History struct {
	Records []*Record // oldest first
	// Damaged holds the numbers of records that could not be understood, and so are passed over.
	Damaged []int

	location string
	channels map[string]*Channel
	retired  map[string]bool
	lone     bool // a single file, which is every channel's snapshot
}

// Channel is the state of one channel.
type Channel struct {
	// Line holds the records of the snapshots that it has pointed at and that were not rolled back.
	// The current one is last.
	Line []*Record
	// Held says that a rollback came after the last promotion.
	Held bool
	// Head is the last record that pointed it, and Latest the last that named it at all.
	Head, Latest *Record
}

// Current returns the snapshot that the channel points at.
func (c Channel) Current() (Entry, bool) {
	if c.Head == nil {
		return Entry{}, false
	}
	return c.Head.Snapshot, true
}

func newHistory(location string, records []*Record, damaged []int) *History {
	h := &History{
		Records: records, Damaged: damaged,
		location: location, channels: map[string]*Channel{}, retired: map[string]bool{},
	}
	for _, r := range records {
		for _, file := range r.Files {
			h.retired[file] = true
		}
		if r.Channel != "" {
			if h.channels[r.Channel] == nil {
				h.channels[r.Channel] = &Channel{}
			}
			h.channels[r.Channel].apply(r)
		}
	}
	return h
}

func (c *Channel) apply(r *Record) {
	c.Latest = r
	if !r.Action.Points() {
		return
	}
	c.Head = r
	same := func(earlier *Record) bool { return earlier.Snapshot.ID == r.Snapshot.ID }
	switch r.Action {
	case RolledBack:
		c.Held = true
		for at, earlier := range slices.Backward(c.Line) {
			if same(earlier) {
				c.Line = c.Line[:at+1]
				return
			}
		}
		c.Line = nil // its own record was lost
	case Promoted:
		c.Held, c.Line = false, slices.DeleteFunc(c.Line, same)
	case Published:
		c.Held = false
	}
	c.Line = append(c.Line, r)
}

// Channel returns a channel's state, which is empty if no record names it.
func (h *History) Channel(name string) Channel {
	if h.lone {
		name = DefaultChannel
	}
	if c := h.channels[name]; c != nil {
		return *c
	}
	return Channel{}
}

// Channels returns the names of the channels, in order.
func (h *History) Channels() []string { return slices.Sorted(maps.Keys(h.channels)) }

// Retired reports whether a snapshot was pruned.
func (h *History) Retired(e Entry) bool { return h.retired[e.File] }

// Current returns the snapshot that a channel points at, or an error that says why there is none.
func (h *History) Current(channel string) (Entry, error) {
	if e, exists := h.Channel(channel).Current(); exists {
		return e, nil
	}
	if len(h.channels) == 0 {
		return Entry{}, fmt.Errorf("%s: %w; run usher train to publish one", h.location, ErrNoSnapshot)
	}
	return Entry{}, fmt.Errorf("%s: %w on channel %q; the channels are %s",
		h.location, ErrNoSnapshot, channel, strings.Join(h.Channels(), ", "))
}

// Find returns the snapshot with an id, or else the current one of the channel with that name.
func (h *History) Find(name string) (Entry, error) {
	r := h.last(func(r *Record) bool { return r.Action != Retired && r.Snapshot.ID == name })
	switch {
	case r != nil && h.Retired(r.Snapshot):
		return Entry{}, fmt.Errorf("%s: snapshot %s was pruned", h.location, name)
	case r != nil:
		return r.Snapshot, nil
	case len(h.channels) == 0 || h.channels[name] != nil:
		return h.Current(name)
	}
	return Entry{}, fmt.Errorf("%s: %w or channel %q; see usher snapshot list", h.location, ErrNoSnapshot, name)
}

// last returns the newest record that matches, or nil.
func (h *History) last(matches func(*Record) bool) *Record {
	for _, r := range slices.Backward(h.Records) {
		if matches(r) {
			return r
		}
	}
	return nil
}

func (h *History) lastNumber() int {
	number := 0
	if n := len(h.Records); n > 0 {
		number = h.Records[n-1].Number
	}
	if n := len(h.Damaged); n > 0 {
		number = max(number, h.Damaged[n-1])
	}
	return number
}

// stillStored returns a channel's line without what was pruned, newest first.
func (h *History) stillStored(channel string) []Entry {
	var entries []Entry
	for _, r := range slices.Backward(h.Channel(channel).Line) {
		if !h.Retired(r.Snapshot) {
			entries = append(entries, r.Snapshot)
		}
	}
	return entries
}

// Damage returns an error that names the damaged records, if there are any.
func (h *History) Damage() error {
	if len(h.Damaged) == 0 {
		return nil
	}
	keys := make([]string, len(h.Damaged))
	for i, number := range h.Damaged {
		keys[i] = recordKey(number)
	}
	return fmt.Errorf("%s has damaged records, which should be restored or deleted: %s", h.location, strings.Join(keys, ", "))
}

// Standing is a snapshot's place on a channel, with the last record that named it there.
type Standing struct {
	*Record
	// State is "current", "held" (current, after a rollback), "earlier", "rolled-back", "refused" or "withheld".
	State string
}

// Standings returns each channel's snapshots that were not pruned, the latest named first.
func (h *History) Standings() []Standing {
	var standings []Standing
	for _, name := range h.Channels() {
		c, seen := h.channels[name], map[string]bool{}
		current, _ := c.Current()
		for _, r := range slices.Backward(h.Records) {
			id := r.Snapshot.ID
			if r.Channel != name || seen[id] || h.Retired(r.Snapshot) {
				continue
			}
			seen[id] = true
			state := string(r.Action)
			switch {
			case id == current.ID && c.Held:
				state = "held"
			case id == current.ID:
				state = "current"
			case slices.ContainsFunc(c.Line, func(r *Record) bool { return r.Snapshot.ID == id }):
				state = "earlier"
			case r.Action.Points():
				state = string(RolledBack)
			}
			standings = append(standings, Standing{r, state})
		}
	}
	return standings
}
