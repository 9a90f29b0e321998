package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"

	"github.com/usher-rec/usher/pkg/blob"
	"github.com/usher-rec/usher/pkg/snapshot"
)

const (
	concurrentReads = 32
	writeTries      = 5
)

// History reads the records. A store that does not exist has none.
func (s *Store) History(ctx context.Context) (*History, error) {
	if s.loneFile != "" {
		return s.loneHistory(ctx)
	}
	known := s.known.Load()
	trusted, err := s.stillTrue(ctx, known)
	if err != nil {
		return nil, err
	}
	after := ""
	if len(trusted) > 0 {
		after = recordKey(trusted[len(trusted)-1].Number)
	}
	records, damaged, err := s.readRecords(ctx, after)
	if err != nil {
		return nil, err
	}
	if known != nil && len(trusted) == len(known.Records) && len(records) == 0 && slices.Equal(damaged, known.Damaged) {
		return known, nil
	}
	h := newHistory(s.location, slices.Concat(trusted, records), damaged)
	s.known.Store(h)
	return h, nil
}

// stillTrue returns the known records that need not be read again: those before the first gap,
// provided that the last of them is unchanged. A gap may be a store halfway through being copied,
// or a listing that missed a record as it was being made.
func (s *Store) stillTrue(ctx context.Context, known *History) ([]*Record, error) {
	n := 0
	for known != nil && n < len(known.Records) && known.Records[n].Number == n+1 {
		n++
	}
	if n == 0 {
		return nil, nil
	}
	r, err := s.readRecord(ctx, n)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errDamaged) || err == nil && r.Operation != known.Records[n-1].Operation {
		return nil, nil
	}
	return known.Records[:n], err
}

func (s *Store) readRecords(ctx context.Context, after string) (records []*Record, damaged []int, _ error) {
	infos, err := s.bucket.List(ctx, recordFolder, after)
	if err != nil {
		return nil, nil, err
	}
	var numbers []int
	for _, info := range infos {
		if number, isRecord := recordNumber(info.Key); isRecord {
			numbers = append(numbers, number)
		}
	}
	read := make([]*Record, len(numbers))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReads)
	for i, number := range numbers {
		group.Go(func() (err error) {
			if read[i], err = s.readRecord(ctx, number); errors.Is(err, errDamaged) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	for i, r := range read {
		if r == nil {
			damaged = append(damaged, numbers[i])
		} else {
			records = append(records, r)
		}
	}
	return records, damaged, nil
}

func (s *Store) readRecord(ctx context.Context, number int) (*Record, error) {
	object, err := s.bucket.Open(ctx, recordKey(number))
	if err != nil {
		return nil, err
	}
	defer object.Close()
	text, err := io.ReadAll(io.LimitReader(object, maxRecordBytes))
	if err != nil {
		return nil, fmt.Errorf("reading %s of %s: %w", recordKey(number), s.location, err)
	}
	return unseal(text, number)
}

// loneHistory makes up the history of a store that is one file.
func (s *Store) loneHistory(ctx context.Context) (*History, error) {
	object, err := s.bucket.Open(ctx, s.loneFile)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	m, err := snapshot.ReadManifest(object, object.Size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.location, err)
	}
	r := &Record{Number: 1, Operation: m.ID, Store: m.ID, Time: m.Created, Action: Published, Channel: DefaultChannel, Snapshot: describe(m)}
	r.Snapshot.File, r.Snapshot.Size = s.loneFile, object.Size
	h := newHistory(s.location, []*Record{r}, nil)
	h.lone = true
	return h, nil
}

// Probe proves that the store can be written, and that it refuses to create an object twice.
func (s *Store) Probe(ctx context.Context) error {
	if s.loneFile != "" {
		return fmt.Errorf("%s is a file; a store that can be written is a directory or an s3:// URL", s.location)
	}
	if s.proven.Load() {
		return nil
	}
	key := blob.TempKey()
	create := func() (taken bool, _ error) {
		return retry(ctx, s, func() (bool, error) {
			err := s.bucket.Create(ctx, key, strings.NewReader(key), int64(len(key)))
			if errors.Is(err, fs.ErrExist) {
				return true, nil
			}
			return false, err
		})
	}
	taken, err := create()
	if err == nil {
		taken, err = create()
		_ = s.bucket.Delete(ctx, key) // Prune clears it otherwise
	}
	if err != nil {
		return fmt.Errorf("cannot write to %s: %w", s.location, err)
	}
	if !taken {
		return fmt.Errorf("%s is not safe as a store: it overwrote an object despite If-None-Match, so writers could undo each other", s.location)
	}
	s.proven.Store(true)
	return nil
}

// retry gives a step that is safe to repeat a few tries.
func retry[T any](ctx context.Context, s *Store, step func() (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = s.retryPause
	return backoff.Retry(ctx, step, backoff.WithBackOff(pauses), backoff.WithMaxTries(writeTries), backoff.WithMaxElapsedTime(0))
}

// retryStep is retry for a step with no result.
func (s *Store) retryStep(ctx context.Context, step func() error) error {
	_, err := retry(ctx, s, func() (struct{}, error) { return struct{}{}, step() })
	return err
}

func (s *Store) historyWithRetries(ctx context.Context) (*History, error) {
	return retry(ctx, s, func() (*History, error) { return s.History(ctx) })
}

// commit appends the record that decide makes of the history, and asks again whenever another
// writer gets in first. It returns nil if decide does.
func (s *Store) commit(ctx context.Context, decide func(*History) (*Record, error)) (*Record, error) {
	h, err := s.historyWithRetries(ctx)
	if err != nil {
		return nil, err
	}
	for {
		r, err := decide(h)
		if r == nil || err != nil {
			return nil, err
		}
		if err := s.Probe(ctx); err != nil {
			return nil, err
		}
		r.Number, r.Operation, r.Time = h.lastNumber()+1, rand.Text(), s.now().UTC()
		r.Store = r.Operation
		if len(h.Records) > 0 {
			r.Store = h.Records[len(h.Records)-1].Store
		}
		if err := s.fill(ctx, r); err != nil {
			return nil, err
		}
		if h, err = s.historyWithRetries(ctx); err != nil {
			return nil, s.unclear(err)
		}
		if h.last(func(stored *Record) bool { return stored.Operation == r.Operation }) != nil {
			return r, nil
		}
		if h.lastNumber() < r.Number {
			return nil, s.unclear(fmt.Errorf("%s exists but is not listed", recordKey(r.Number)))
		}
	}
}

// fill returns nil once a record's number is taken, by it or by another. Until then a failed try
// could still arrive, so the only safe step is to send the same record again.
func (s *Store) fill(ctx context.Context, r *Record) error {
	text, err := r.seal()
	if err != nil {
		return err
	}
	return s.unclear(s.create(ctx, recordKey(r.Number), func() io.Reader { return bytes.NewReader(text) }, int64(len(text))))
}

// create returns nil once an object exists, whoever made it.
func (s *Store) create(ctx context.Context, key string, body func() io.Reader, size int64) error {
	return s.retryStep(ctx, func() error {
		if err := s.bucket.Create(ctx, key, body(), size); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
}

func (s *Store) unclear(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the change to %s may not have been recorded; see usher snapshot list: %w", s.location, err)
}
