package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/usher-rec/usher/pkg/snapshot"
)

// PublishOptions say where and how to publish.
type PublishOptions struct {
	Channel string
	// Force promotes a snapshot that fails the gate. It does not lift a hold.
	Force bool
	// Refreshes is the id of the snapshot whose models this one reuses, if any. That must still be
	// the current one. A refresh reaches a held channel, and leaves it held.
	Refreshes string
}

// ErrMoved says that a channel left the snapshot that was being refreshed.
var ErrMoved = errors.New("the channel moved to another snapshot meanwhile")

// Outcome is what became of a published snapshot.
type Outcome struct {
	*Record
	// Repeated says that the record is from an earlier publishing of the same id to this channel.
	Repeated bool
	// Checks is the gate's comparison. It is empty if there was nothing to compare with.
	Checks Checks
}

// Publish stores a snapshot, and points a channel at it unless the gate refuses or the channel is
// held. Publishing an id to a channel again changes nothing, unless Force now overrides a refusal.
func (s *Store) Publish(ctx context.Context, snap *snapshot.Snapshot, options PublishOptions) (Outcome, error) {
	if err := CheckChannel(options.Channel); err != nil {
		return Outcome{}, err
	}
	p := &publishing{Store: s, PublishOptions: options, snap: snap}
	r, err := s.commit(ctx, func(h *History) (*Record, error) { return p.decide(ctx, h) })
	if err != nil {
		return Outcome{}, err
	}
	if r == nil {
		return Outcome{Record: p.earlier, Repeated: true}, nil
	}
	return Outcome{Record: r, Checks: p.checks}, nil
}

// CheckChannel reports whether a name can be a channel's.
func CheckChannel(name string) error { return snapshot.CheckName("the channel", name) }

// publishing is one call of Publish, which decides anew each time that it loses a race.
type publishing struct {
	*Store
	PublishOptions
	snap *snapshot.Snapshot

	uploaded Entry
	earlier  *Record
	checks   Checks
}

func (p *publishing) decide(ctx context.Context, h *History) (*Record, error) {
	id, channel := p.snap.Manifest.ID, h.Channel(p.Channel)
	p.earlier = h.last(func(r *Record) bool { return r.Channel == p.Channel && r.Snapshot.ID == id })
	if r := p.earlier; r != nil && !(p.Force && (r.Action == Refused || h.Retired(r.Snapshot))) {
		return nil, nil
	}
	if current, _ := channel.Current(); p.Refreshes != "" && current.ID != p.Refreshes {
		return nil, ErrMoved
	}
	entry, err := p.stored(ctx, h)
	if err != nil {
		return nil, err
	}
	if p.checks, err = p.judge(ctx, h, p.Channel, p.snap); err != nil {
		return nil, err
	}
	r := &Record{Action: Published, Channel: p.Channel, Snapshot: entry}
	failed := strings.Join(p.checks.Failed(), ", ")
	switch {
	case failed != "" && !p.Force:
		r.Action, r.Reason = Refused, "failed the gate on "+failed
	case p.Refreshes != "":
		r.Action, r.Reason = Refreshed, "new items for "+p.Refreshes
	case channel.Held:
		r.Action, r.Reason = Withheld, "the channel is held after a rollback"
	case failed != "":
		r.Action, r.Reason = Promoted, "forced past the gate on "+failed
	}
	return r, nil
}

// stored returns the snapshot's entry, and uploads it if the store has no sound file for its id.
func (p *publishing) stored(ctx context.Context, h *History) (Entry, error) {
	if e, err := h.Find(p.snap.Manifest.ID); err == nil && e.ID == p.snap.Manifest.ID && p.Copy(ctx, io.Discard, e) == nil {
		return e, nil
	}
	if p.uploaded.File != "" && !h.Retired(p.uploaded) {
		return p.uploaded, nil
	}
	file, err := snapshot.Encode(p.snap)
	if err != nil {
		return Entry{}, err
	}
	if err := p.Probe(ctx); err != nil {
		return Entry{}, err
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, file.Reader()); err != nil {
		return Entry{}, err
	}
	// Each upload has a name of its own, so that a file is never replaced, or reborn once retired.
	e := describe(&p.snap.Manifest)
	e.File = snapshotFolder + e.ID + "." + strings.ToLower(rand.Text()[:8]) + snapshotSuffix
	e.Size, e.SHA256 = file.Size(), fmt.Sprintf("%x", hash.Sum(nil))
	if err := p.create(ctx, e.File, file.Reader, e.Size); err != nil {
		return Entry{}, fmt.Errorf("storing snapshot %s: %w", e.ID, err)
	}
	p.uploaded = e
	return e, nil
}

// Unchanged returns the id of a channel's snapshot if it came from the same data and recipe and its
// file is sound, and otherwise "".
func (s *Store) Unchanged(ctx context.Context, channel, fingerprint, recipe string) (string, error) {
	h, err := s.historyWithRetries(ctx)
	if err != nil {
		return "", err
	}
	e, exists := h.Channel(channel).Current()
	if !exists || e.Data.Fingerprint != fingerprint || e.Recipe != recipe || s.Copy(ctx, io.Discard, e) != nil {
		return "", ctx.Err()
	}
	return e.ID, nil
}
