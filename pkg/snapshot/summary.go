package snapshot

import (
	"crypto/rand"
	"strings"
	"time"

	"github.com/usher-rec/usher/pkg/dataset"
)

// NewID returns a fresh snapshot id, which sorts by time.
func NewID(created time.Time) string {
	return created.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:8])
}

// Summarise describes data for a manifest.
func Summarise(data *dataset.Dataset) DataSummary {
	s := DataSummary{
		Fingerprint: data.Fingerprint(),
		Users:       data.Users.Len(), Items: data.Items.Len(), ListedItems: data.Items.Len(),
		Ratings: data.Ratings.Len(), Events: data.Events.Len(),
		Scale: data.Scale, Relevant: data.Relevant,
	}
	s.Mean, s.Deviation = data.Moments()
	if newest := data.NewestTime(); newest != dataset.NoTime {
		s.Newest = time.Unix(newest, 0).UTC()
	}
	if c := data.Catalog; c != nil {
		s.HasItems, s.Tags, s.ListedItems = true, c.Tags.Len(), 0
		for _, listed := range c.Listed {
			if listed {
				s.ListedItems++
			}
		}
	}
	return s
}
