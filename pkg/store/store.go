// Package store keeps snapshots and the channels that point at them: publishing through a gate,
// rolling back, pruning and following. All of it rests on one run of numbered records, each created
// only if absent.
package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/usher-rec/usher/pkg/blob"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// DefaultChannel is the channel that is used when none is named.
const DefaultChannel = "stable"

// ErrNoSnapshot says that a store has no snapshot on a channel, or by an id.
var ErrNoSnapshot = errors.New("there is no snapshot")

// Store is a store of snapshots. It is safe for concurrent use, by any number of processes.
type Store struct {
	location string
	bucket   blob.Bucket
	loneFile string // set when the location is one snapshot file

	known  atomic.Pointer[History] // what was last read
	proven atomic.Bool             // the bucket was shown to honour create-if-absent

	now        func() time.Time
	retryPause time.Duration
}

// Open returns the store at a path, a file:// URL or an s3:// URL. It creates nothing and makes no
// request. A path may also be one snapshot file, which can then be read as any channel.
func Open(location string) (*Store, error) {
	bucket, err := blob.Open(location)
	if err != nil {
		return nil, err
	}
	s := &Store{location: location, bucket: bucket, now: time.Now, retryPause: 200 * time.Millisecond}
	if dir, local := bucket.(blob.Dir); local {
		if info, err := os.Stat(string(dir)); err == nil && !info.IsDir() {
			s.bucket, s.loneFile = blob.Dir(filepath.Dir(string(dir))), filepath.Base(string(dir))
		}
	}
	return s, nil
}

// Current loads the snapshot that a channel points at.
func (s *Store) Current(ctx context.Context, channel string) (*snapshot.Snapshot, error) {
	return s.loadChosen(ctx, (*History).Current, channel)
}

// Named loads the snapshot with an id.
func (s *Store) Named(ctx context.Context, id string) (*snapshot.Snapshot, error) {
	return s.loadChosen(ctx, (*History).Find, id)
}

type chooser func(h *History, name string) (Entry, error)

func (s *Store) loadChosen(ctx context.Context, choose chooser, name string) (*snapshot.Snapshot, error) {
	h, err := s.History(ctx)
	if err != nil {
		return nil, err
	}
	e, err := choose(h, name)
	if err != nil {
		return nil, err
	}
	return s.Load(ctx, e)
}

// Load reads a snapshot and checks all of it.
func (s *Store) Load(ctx context.Context, e Entry) (*snapshot.Snapshot, error) {
	return readWhole(ctx, s, e, snapshot.Read)
}

// Copy writes a snapshot's file to w. It fails at the end if that is not the file that was published.
func (s *Store) Copy(ctx context.Context, w io.Writer, e Entry) error {
	_, err := readWhole(ctx, s, e, func(r io.Reader, size int64) (int64, error) { return io.CopyN(w, r, size) })
	return err
}

// Manifest reads a snapshot's manifest alone.
func (s *Store) Manifest(ctx context.Context, e Entry) (*snapshot.Manifest, error) {
	return readStart(ctx, s, e, snapshot.ReadManifest)
}

// readWhole is readStart for a reader that takes every byte, so that the digest can be checked.
func readWhole[T any](ctx context.Context, s *Store, e Entry, read func(io.Reader, int64) (T, error)) (T, error) {
	if s.loneFile != "" {
		return readStart(ctx, s, e, read) // no record holds its digest
	}
	return readStart(ctx, s, e, func(r io.Reader, size int64) (T, error) {
		hash := sha256.New()
		result, err := read(io.TeeReader(r, hash), size)
		if err == nil && fmt.Sprintf("%x", hash.Sum(nil)) != e.SHA256 {
			err = errors.New("the file is not the one that was published: its SHA-256 differs")
		}
		return result, err
	})
}

func readStart[T any](ctx context.Context, s *Store, e Entry, read func(io.Reader, int64) (T, error)) (T, error) {
	var none T
	object, err := s.bucket.Open(ctx, e.File)
	if err != nil {
		return none, fmt.Errorf("snapshot %s: %w", e.ID, err)
	}
	defer func() { _ = object.Close() }()
	if object.Size != e.Size {
		return none, fmt.Errorf("snapshot %s: %s has %d bytes, but %d were published", e.ID, e.File, object.Size, e.Size)
	}
	result, err := read(object, object.Size)
	if err != nil {
		return none, fmt.Errorf("snapshot %s: %s: %w", e.ID, e.File, err)
	}
	return result, nil
}
