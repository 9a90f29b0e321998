package snapshot

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/usher-rec/usher/pkg/dataset"
)

// WithItems returns a new snapshot with the same models under another items file, or s itself if
// that changes nothing.
func (s *Snapshot) WithItems(items []dataset.Item, created time.Time) *Snapshot {
	out := &Snapshot{Manifest: s.Manifest, Data: s.Data.WithItems(items), Models: s.Models}
	summary, trained := Summarise(out.Data), s.Manifest.Data
	if summary.Fingerprint == s.Data.Fingerprint() {
		return s
	}
	// The models never saw these items, so training on them must not count as unchanged.
	summary.Fingerprint = fmt.Sprintf("%x", sha256.Sum256([]byte(trained.Fingerprint+summary.Fingerprint)))
	summary.Newest = trained.Newest // a stored snapshot has no timestamps
	out.Manifest.ID, out.Manifest.Created, out.Manifest.Data = NewID(created), created.UTC(), summary
	return out
}
