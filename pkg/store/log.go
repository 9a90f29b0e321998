package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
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
	known, err := s.stillKnown(ctx)
	if err != nil {
		return nil, err
	}
	numbers, err := s.listUnknown(ctx, known.Records)
	if err != nil {
		return nil, err
	}
	records, damaged, err := s.readRecords(ctx, numbers)
	if err != nil {
		return nil, err
	}
	if len(records) > 0 || !slices.Equal(damaged, known.Damaged) {
		records = append(records, known.Records...)
		slices.SortFunc(records, func(a, b *Record) int { return cmp.Compare(a.Number, b.Number) })
		known = newHistory(s.location, records, damaged)
	}
	s.known.Store(known)
	return known, nil
}

// stillKnown returns the history as last read if its last record is unchanged, or else an empty one.
func (s *Store) stillKnown(ctx context.Context) (*History, error) {
	if known := s.known.Load(); known != nil && len(known.Records) > 0 {
		last := known.Records[len(known.Records)-1]
		r, err := s.readRecord(ctx, last.Number)
		if err == nil && r.Operation == last.Operation {
			return known, nil
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errDamaged) {
			return nil, err
		}
	}
	return newHistory(s.location, nil, nil), nil
}

// listUnknown returns the numbers of the stored records that are not among the known ones. It looks
// from the first gap, which may be filled later, as when a store is being copied.
func (s *Store) listUnknown(ctx context.Context, known []*Record) ([]int, error) {
	unbroken := 0
	for unbroken < len(known) && known[unbroken].Number == unbroken+1 {
		unbroken++
	}
	list := func(most int) (numbers []int, _ error) {
		infos, err := s.bucket.List(ctx, recordFolder, recordKey(unbroken))
		for _, info := range infos {
			number, isRecord := recordNumber(info.Key)
			_, isKnown := slices.BinarySearchFunc(known, number, func(r *Record, n int) int { return cmp.Compare(r.Number, n) })
			if isRecord && !isKnown && number <= most {
				numbers = append(numbers, number)
			}
		}
		return numbers, err
	}
	numbers, err := list(math.MaxInt)
	if err != nil || len(numbers) == 0 || numbers[len(numbers)-1] == unbroken+len(numbers) {
		return numbers, err
	}
	// Of two records made during a listing, it may show only the later. The next one shows both.
	return list(numbers[len(numbers)-1])
}

func (s *Store) readRecords(ctx context.Context, numbers []int) (records []*Record, damaged []int, _ error) {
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
	defer func() { _ = object.Close() }()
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
	defer func() { _ = object.Close() }()
	m, err := snapshot.ReadManifest(object, object.Size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.location, err)
	}
	r := &Record{
		Number: 1, Operation: m.ID, Store: m.ID, Time: m.Created,
		Action: Published, Channel: DefaultChannel, Snapshot: describe(m),
	}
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
	var taken bool
	_, err := create()
	if err == nil {
		taken, err = create()
		_ = s.bucket.Delete(ctx, key) // Prune clears it otherwise
	}
	if err != nil {
		return fmt.Errorf("cannot write to %s: %w", s.location, err)
	}
	if !taken {
		return fmt.Errorf("%s is not safe as a store: it overwrote an object despite If-None-Match, "+
			"so writers could undo each other", s.location)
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

// historyUpTo is History for a writer. It tries again after an error, and while the listing lacks a
// record that is known to exist, as a network volume's may.
func (s *Store) historyUpTo(ctx context.Context, number int) (*History, error) {
	return retry(ctx, s, func() (*History, error) {
		h, err := s.History(ctx)
		if err == nil && h.lastNumber() < number {
			err = fmt.Errorf("%s exists but is not listed", recordKey(number))
		}
		return h, err
	})
}

// commit appends the record that decide makes of the history, and asks again whenever another
// writer gets in first. It returns nil if decide does.
func (s *Store) commit(ctx context.Context, decide func(*History) (*Record, error)) (*Record, error) {
	h, err := s.historyUpTo(ctx, 0)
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
		if h, err = s.historyUpTo(ctx, r.Number); err != nil {
			return nil, s.unclear(err)
		}
		if h.last(func(stored *Record) bool { return stored.Operation == r.Operation }) != nil {
			return r, nil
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
