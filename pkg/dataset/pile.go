package dataset

import (
	"cmp"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/parallel"
)

// pile holds entries in the order given. It grows by blocks, so that nothing is copied on the way.
type pile struct {
	blocks [][]Entry
	count  int
	timed  bool
}

func (p *pile) add(e Entry) {
	const smallestBlock, largestBlock = 64, 1 << 16
	last := len(p.blocks) - 1
	if last < 0 || len(p.blocks[last]) == cap(p.blocks[last]) {
		p.blocks = append(p.blocks, make([]Entry, 0, min(max(p.count, smallestBlock), largestBlock)))
		last++
	}
	p.blocks[last] = append(p.blocks[last], e)
	p.count++
	p.timed = p.timed || e.Time != NoTime
}

// compress moves the entries into a matrix, under new indices, and merges each pair's entries from the
// earliest to the latest.
func (p *pile) compress(userIndex, itemIndex []int32, merge func(sofar, later float32) float32) *Matrix {
	m := p.scatter(userIndex, itemIndex)
	lengths := make([]int64, m.Rows())
	parallel.ForWith(m.Rows(), 256, func() *rowSorter { return new(rowSorter) }, func(s *rowSorter, lo, hi int) {
		for user := lo; user < hi; user++ {
			lengths[user] = s.sort(m, user, merge)
		}
	})
	m.Index, m.Value = closeGaps(m.Index, m.Starts, lengths), closeGaps(m.Value, m.Starts, lengths)
	if p.timed {
		m.Time = closeGaps(m.Time, m.Starts, lengths)
	}
	for user, length := range lengths {
		m.Starts[user+1] = m.Starts[user] + length
	}
	return m
}

// scatter returns the entries by user, each user's in the order given.
func (p *pile) scatter(userIndex, itemIndex []int32) *Matrix {
	m := EmptyMatrix(len(userIndex), len(itemIndex))
	if p.count == 0 {
		return m
	}
	for _, block := range p.blocks {
		for _, e := range block {
			m.Starts[userIndex[e.User]+1]++
		}
	}
	for user := range userIndex {
		m.Starts[user+1] += m.Starts[user]
	}
	m.Index, m.Value = make([]int32, p.count), make([]float32, p.count)
	if p.timed {
		m.Time = make([]int64, p.count)
	}
	next := slices.Clone(m.Starts)
	for _, block := range p.blocks {
		for _, e := range block {
			at := next[userIndex[e.User]]
			next[userIndex[e.User]]++
			m.Index[at], m.Value[at] = itemIndex[e.Item], e.Value
			if p.timed {
				m.Time[at] = e.Time
			}
		}
	}
	p.blocks = nil
	return m
}

// rowSorter is one worker's memory.
type rowSorter struct {
	keys    []uint64 // an item above its place in the row: integers sort far faster than entries
	entries []Entry
}

// sort orders and merges one row in place, and returns its new length.
func (s *rowSorter) sort(m *Matrix, user int, merge func(sofar, later float32) float32) int64 {
	start := m.Starts[user]
	s.keys, s.entries = s.keys[:0], s.entries[:0]
	for place, item := range m.Row(user).Index {
		s.keys = append(s.keys, uint64(item)<<32|uint64(place))
	}
	slices.Sort(s.keys)
	for _, key := range s.keys {
		s.entries = append(s.entries, m.Entry(user, start+int64(uint32(key))))
	}
	at := start
	for rest := s.entries; len(rest) > 0; at++ {
		repeats := 1
		for repeats < len(rest) && rest[repeats].Item == rest[0].Item {
			repeats++
		}
		slices.SortStableFunc(rest[:repeats], func(a, b Entry) int { return cmp.Compare(a.Time, b.Time) })
		m.Index[at], m.Value[at] = rest[0].Item, rest[0].Value
		for _, later := range rest[1:repeats] {
			m.Value[at] = merge(m.Value[at], later.Value)
		}
		if m.Time != nil {
			m.Time[at] = rest[repeats-1].Time
		}
		rest = rest[repeats:]
	}
	return at - start
}

// closeGaps keeps the given length of each row, and gives up the room if that is much.
func closeGaps[T int32 | int64 | float32](values []T, starts, lengths []int64) []T {
	kept := values[:0]
	for row, length := range lengths {
		kept = append(kept, values[starts[row]:][:length]...)
	}
	if len(kept) < len(values)/8*7 {
		return slices.Clone(kept)
	}
	return kept
}
