package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// PublishOptions say where and how to publish.
type PublishOptions struct {
	Channel string
	// Force promotes a snapshot that fails the gate. It does not lift a hold.
	Force bool
	// refreshes is the id of the snapshot whose models this one reuses, if any. That must still be
	// the current one. A refresh reaches a held channel, and leaves it held.
	refreshes string
}

var errMoved = errors.New("the channel moved to another snapshot meanwhile")

// Outcome is what became of a published snapshot.
type Outcome struct {
	*Record
	// Repeated says that the record is from an earlier publishing of the same id to this channel.
	Repeated bool
	// Checks is the gate's comparison. It is empty if there was nothing to compare with.
	Checks Checks
}

// Publish stores a snapshot, and points a channel at it unless the gate refuses or the channel is
// held. Publishing an id to a channel again changes nothing, except with Force, if it was refused
// or its file is gone or damaged.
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
	if other := h.last(func(r *Record) bool { return r.Snapshot.ID == id }); other != nil &&
		(other.Snapshot.Recipe != p.snap.Manifest.Recipe || other.Snapshot.Data.Fingerprint != p.snap.Manifest.Data.Fingerprint) {
		return nil, fmt.Errorf("%s already has a snapshot %s, made from other data or options", p.location, id)
	}
	p.earlier = h.last(func(r *Record) bool { return r.Channel == p.Channel && r.Snapshot.ID == id })
	if r := p.earlier; r != nil {
		anew := p.Force && (r.Action == Refused || h.Retired(r.Snapshot) || !p.intact(ctx, r.Snapshot))
		if !anew {
			return nil, nil
		}
	}
	if current, _ := channel.Current(); p.refreshes != "" && current.ID != p.refreshes {
		return nil, errMoved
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
	case failed != "" && !channel.Held:
		r.Action, r.Reason = Promoted, "forced past the gate on "+failed
	case p.refreshes != "":
		r.Action, r.Reason = Refreshed, "new items for "+p.refreshes
	case channel.Held:
		r.Action, r.Reason = Withheld, "the channel is held after a rollback"
	}
	return r, nil
}

// stored returns the snapshot's entry, and uploads it if the store has no sound file for its id.
func (p *publishing) stored(ctx context.Context, h *History) (Entry, error) {
	if e, err := h.Find(p.snap.Manifest.ID); err == nil && e.ID == p.snap.Manifest.ID && p.intact(ctx, e) {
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
	h, err := s.historyUpTo(ctx, 0)
	if err != nil {
		return "", err
	}
	e, exists := h.Channel(channel).Current()
	if !exists || e.Data.Fingerprint != fingerprint || e.Recipe != recipe || !s.intact(ctx, e) {
		return "", ctx.Err()
	}
	return e.ID, nil
}

func (s *Store) intact(ctx context.Context, e Entry) bool {
	return s.retryStep(ctx, func() error { return s.Copy(ctx, io.Discard, e) }) == nil
}

// Refresh publishes a channel's snapshot under a new items file, without refitting. The outcome has
// no record if the items are the same.
func (s *Store) Refresh(ctx context.Context, channel string, items []dataset.Item, force bool) (Outcome, error) {
	for {
		current, err := s.Current(ctx, channel)
		if err != nil {
			return Outcome{}, err
		}
		refreshed := current.WithItems(items, s.now())
		if refreshed == current {
			return Outcome{}, nil
		}
		outcome, err := s.Publish(ctx, refreshed, PublishOptions{Channel: channel, Force: force, refreshes: current.Manifest.ID})
		if !errors.Is(err, errMoved) {
			return outcome, err
		}
	}
}
