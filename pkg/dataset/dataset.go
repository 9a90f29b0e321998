// Package dataset holds what users did and what items are, under dense indices: ids, sparse ratings
// and events, item tags, splits and synthetic data. A Dataset is immutable once built.
package dataset

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
)

// Dataset is the input of training and the history inside a snapshot.
type Dataset struct {
	Users, Items *IDs
	// Ratings and Events are Users.Len() × FittedItems(), and never nil. No pair is in both: a
	// rating says all that an event would. An event's value is its count.
	Ratings, Events *Matrix
	Scale           Scale
	// Relevant is the least rating that counts as a like. Every event is a like.
	Relevant float32
	// Catalog is nil without an items file.
	Catalog *Catalog
}

// Scale is the range of valid ratings.
type Scale struct {
	Min float32 `json:"min"`
	Max float32 `json:"max"`
}

// Contains reports whether rating is on the scale. NaN is not.
func (s Scale) Contains(rating float32) bool { return rating >= s.Min && rating <= s.Max }

// Clip returns the nearest rating on the scale.
func (s Scale) Clip(rating float32) float32 { return min(max(rating, s.Min), s.Max) }

// FittedItems is the number of items that models know. Items added by WithItems come after them.
func (d *Dataset) FittedItems() int { return d.Items.Sorted }

// Len is the number of ratings and events.
func (d *Dataset) Len() int { return d.Ratings.Len() + d.Events.Len() }

// HasTimes reports whether rows carry timestamps.
func (d *Dataset) HasTimes() bool { return len(d.Ratings.Time)+len(d.Events.Time) > 0 }

// NewestTime returns the latest timestamp, or NoTime.
func (d *Dataset) NewestTime() int64 {
	newest := int64(NoTime)
	for _, times := range [][]int64{d.Ratings.Time, d.Events.Time} {
		if len(times) > 0 {
			newest = max(newest, slices.Max(times))
		}
	}
	return newest
}

// Likes yields each rating of at least Relevant, then each event.
func (d *Dataset) Likes(yield func(Entry) bool) {
	for e := range d.Ratings.Entries {
		if e.Value >= d.Relevant && !yield(e) {
			return
		}
	}
	d.Events.Entries(yield)
}

// Moments returns the mean and standard deviation of the ratings; zeros if there are none.
func (d *Dataset) Moments() (mean, deviation float64) {
	n := float64(max(d.Ratings.Len(), 1))
	for _, r := range d.Ratings.Value {
		mean += float64(r)
	}
	mean /= n
	for _, r := range d.Ratings.Value {
		deviation += (float64(r) - mean) * (float64(r) - mean)
	}
	return mean, math.Sqrt(deviation / n)
}

// Median returns the median of values, or 0 if there are none.
func Median(values []float32) float32 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Fingerprint identifies everything in the data that can change an answer. It does not depend on the
// form of the files or the order of their rows.
func (d *Dataset) Fingerprint() string {
	hash := sha256.New()
	var buffer []byte
	write := func(data []byte) { _, _ = hash.Write(data) } // a hash cannot fail
	writeStrings := func(s Strings) {
		buffer = hashArray(write, buffer, s.Ends)
		write([]byte(s.Text))
	}
	writeMatrix := func(m *Matrix) {
		buffer = hashArray(write, buffer, m.Starts)
		buffer = hashArray(write, buffer, m.Index)
		buffer = hashArray(write, buffer, m.Value)
		buffer = hashArray(write, buffer, m.Time)
	}
	writeStrings(d.Users.Strings)
	writeStrings(d.Items.Strings)
	writeMatrix(d.Ratings)
	writeMatrix(d.Events)
	buffer = hashArray(write, buffer, []float32{d.Scale.Min, d.Scale.Max, d.Relevant})
	if c := d.Catalog; c != nil {
		writeStrings(c.Titles)
		writeStrings(c.Tags.Strings)
		writeMatrix(c.ItemTags)
		buffer = hashArray(write, buffer, c.Roles)
		buffer = hashArray(write, buffer, c.Listed)
		buffer = hashArray(write, buffer, c.Groups)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// hashArray writes the length of values and then the values, a piece at a time through buffer.
func hashArray[T int32 | int64 | float32 | bool | Role](write func([]byte), buffer []byte, values []T) []byte {
	write(binary.LittleEndian.AppendUint64(buffer[:0], uint64(len(values))))
	for piece := range slices.Chunk(values, 1<<14) {
		buffer, _ = binary.Append(buffer[:0], binary.LittleEndian, piece) // every T has a fixed size
		write(buffer)
	}
	return buffer
}
