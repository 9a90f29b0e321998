package dataset

import "github.com/cespare/xxhash/v2"

// Filter returns the ratings and events that keep accepts, under the same ids, scale and catalogue.
func (d *Dataset) Filter(keep func(Entry) bool) *Dataset {
	out := *d
	out.Ratings, out.Events = d.Ratings.Filter(keep), d.Events.Filter(keep)
	return &out
}

// Lottery gives each user and item pair a number in [0, 1) that depends on the seed and the two ids
// alone, so a pair stays on its side of a split as other rows come and go.
func (d *Dataset) Lottery(seed uint64) func(Entry) float64 {
	hashAll := func(ids *IDs) []uint64 {
		hashes := make([]uint64, ids.Len())
		for i := range hashes {
			hashes[i] = xxhash.Sum64String(ids.At(int32(i)))
		}
		return hashes
	}
	users, items, salt := hashAll(d.Users), hashAll(d.Items), Mix(seed)
	return func(e Entry) float64 {
		return float64(Mix(Mix(users[e.User]^salt)+items[e.Item])>>11) / (1 << 53)
	}
}

// Mix scrambles x with a step of SplitMix64 (Steele, Lea and Flood, 2014), to derive unrelated seeds.
func Mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
