package store

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/usher-rec/usher/pkg/blob"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

// open returns a store that does not pause between tries. Each stands for a process of its own.
func open(t *testing.T, location string) *Store {
	t.Helper()
	s, err := Open(location)
	check(t, err)
	s.retryPause = time.Microsecond
	return s
}

// Fit trains models. TestMain sets it from outside this package, because train imports this one.
var Fit func(data *dataset.Dataset, models ...string) (*snapshot.Snapshot, error)

var (
	tinyData = dataset.Synthetic{Users: 20, Items: 10, Ratings: 100, Seed: 1}
	fitTiny  = sync.OnceValues(func() (*snapshot.Snapshot, error) { return Fit(tinyData.Build(), model.Baseline) })
)

// tiny returns the same small snapshot under any id.
func tiny(t *testing.T, id string) *snapshot.Snapshot {
	t.Helper()
	fitted, err := fitTiny()
	check(t, err)
	s := *fitted
	s.Manifest.ID = id
	return &s
}

// shrunk returns a snapshot that the gate refuses after tiny ones.
func shrunk(t *testing.T, id string) *snapshot.Snapshot {
	t.Helper()
	s := tiny(t, id)
	s.Manifest.Data.Ratings /= 2
	return s
}

var stable = PublishOptions{Channel: DefaultChannel}

func publish(t *testing.T, s *Store, snap *snapshot.Snapshot, options PublishOptions, want Action) Outcome {
	t.Helper()
	outcome, err := s.Publish(t.Context(), snap, options)
	check(t, err)
	if outcome.Action != want {
		t.Fatalf("%s was %s, want %s: %+v", snap.Manifest.ID, outcome.Action, want, outcome.Checks)
	}
	return outcome
}

// filled returns a store to which the ids have been published.
func filled(t *testing.T, location string, ids ...string) *Store {
	t.Helper()
	s := open(t, location)
	for _, id := range ids {
		publish(t, s, tiny(t, id), stable, Published)
	}
	return s
}

func history(t *testing.T, s *Store) *History {
	t.Helper()
	h, err := s.History(t.Context())
	check(t, err)
	return h
}

func entry(t *testing.T, s *Store, id string) Entry {
	t.Helper()
	e, err := history(t, s).Find(id)
	check(t, err)
	return e
}

func rollback(t *testing.T, s *Store, to string) {
	t.Helper()
	_, err := s.Rollback(t.Context(), DefaultChannel, to, "")
	check(t, err)
}

func promote(t *testing.T, s *Store, channel, name string) {
	t.Helper()
	_, err := s.Promote(t.Context(), channel, name, "")
	check(t, err)
}

func wantCurrent(t *testing.T, s *Store, channel, want string) {
	t.Helper()
	snap, err := s.Current(t.Context(), channel)
	check(t, err)
	if snap.Manifest.ID != want {
		t.Fatalf("channel %s is on %s, want %s", channel, snap.Manifest.ID, want)
	}
}

// wantFiles takes a file's name up to its first dot.
func wantFiles(t *testing.T, s *Store, folder string, want ...string) {
	t.Helper()
	infos, err := s.bucket.List(t.Context(), folder, "")
	check(t, err)
	var names []string
	for _, info := range infos {
		name, _, _ := strings.Cut(strings.TrimPrefix(info.Key, folder), ".")
		names = append(names, name)
	}
	if !slices.Equal(names, want) {
		t.Fatalf("%s holds %q, want %q", folder, names, want)
	}
}

func contents(t *testing.T, b blob.Bucket, key string) string {
	t.Helper()
	object, err := b.Open(t.Context(), key)
	check(t, err)
	defer func() { _ = object.Close() }()
	text, err := io.ReadAll(object)
	check(t, err)
	return string(text)
}

func replace(t *testing.T, b blob.Bucket, key, text string) {
	t.Helper()
	check(t, b.Delete(t.Context(), key))
	check(t, b.Create(t.Context(), key, strings.NewReader(text), int64(len(text))))
}

// intercepted passes each call on a bucket through around, which may make it or not.
type intercepted struct {
	blob.Bucket
	around func(operation, key string, call func() error) error
}

func intercept(s *Store, around func(operation, key string, call func() error) error) {
	s.bucket = intercepted{s.bucket, around}
}

func (b intercepted) Create(ctx context.Context, key string, body io.Reader, size int64) error {
	return b.around("create", key, func() error { return b.Bucket.Create(ctx, key, body, size) })
}

func (b intercepted) Open(ctx context.Context, key string) (object *blob.Object, err error) {
	err = b.around("open", key, func() (err error) {
		object, err = b.Bucket.Open(ctx, key)
		return err
	})
	if err != nil && object != nil {
		_ = object.Close()
	}
	return object, err
}

func (b intercepted) List(ctx context.Context, folder, after string) (infos []blob.Info, err error) {
	err = b.around("list", folder, func() (err error) {
		infos, err = b.Bucket.List(ctx, folder, after)
		return err
	})
	return infos, err
}

func (b intercepted) Delete(ctx context.Context, key string) error {
	return b.around("delete", key, func() error { return b.Bucket.Delete(ctx, key) })
}
