package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/usher-rec/usher/pkg/blob/blobtest"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// server is a follower that the test steps by hand, on a clock of its own.
type server struct {
	*Follower
	t      *testing.T
	clock  time.Time
	log    bytes.Buffer
	inUse  string
	warmUp func()
}

func newServer(t *testing.T, location string) *server {
	s := &server{t: t, clock: time.Now(), warmUp: func() {}}
	store, options := open(t, location), DefaultFollowOptions()
	store.now = func() time.Time { return s.clock }
	options.Log = slog.New(slog.NewTextHandler(&s.log, nil))
	s.Follower = store.Follow(options, func(_ context.Context, snap *snapshot.Snapshot) error {
		s.warmUp()
		s.inUse = snap.Manifest.ID
		return nil
	})
	return s
}

// want looks at the store once every pause has passed. An empty problem means that there is none.
func (s *server) want(serving, problem string) Status {
	s.t.Helper()
	s.clock = s.clock.Add(time.Hour)
	s.look(s.t.Context())
	status := s.Status()
	if s.inUse != serving || status.Serving != serving ||
		!strings.Contains(status.Problem, problem) || problem == "" && status.Problem != "" {
		s.t.Fatalf("%q is in use with %+v, want %q and the problem %q", s.inUse, status, serving, problem)
	}
	return status
}

func (s *server) wantWarnings(n int) {
	s.t.Helper()
	if strings.Count(s.log.String(), "level=WARN") != n {
		s.t.Errorf("want %d warnings in:\n%s", n, &s.log)
	}
}

func TestFollowsEachMove(t *testing.T) {
	blobtest.Each(t, func(t *testing.T, fresh func() string) {
		location := fresh()
		server := newServer(t, location)
		server.want("", "there is no snapshot")
		s := filled(t, location, "a", "b")
		server.want("b", "")
		publish(t, s, shrunk(t, "c"), stable, Refused)
		if status := server.want("b", ""); !status.Refused || status.Behind {
			t.Errorf("after a refusal: %+v", status)
		}
		rollback(t, s, "")
		if status := server.want("a", ""); !status.Held || status.Refused {
			t.Errorf("after a rollback: %+v", status)
		}
		promote(t, s, DefaultChannel, "a")
		if status := server.want("a", ""); status.Held || status.Swaps != 2 {
			t.Errorf("after lifting the hold: %+v", status)
		}
	})
}

func TestDamagedSnapshot(t *testing.T) {
	damages := []struct {
		name, problem string
		damage        func(file, other string) string // nil deletes it
	}{
		{"truncated", "were published", func(file, _ string) string { return file[:len(file)/2] }},
		{"oversized", "were published", func(file, _ string) string { return file + file }},
		{"bit-flipped", "checksum", func(file, _ string) string { return file[:len(file)-1] + string([]byte{file[len(file)-1] ^ 1}) }},
		{"overwritten", "SHA-256", func(_, other string) string { return other }},
		{"newer format", "format version 2", func(file, _ string) string { return file[:8] + "\x02" + file[9:] }},
		{"deleted", "snapshot d: open", nil},
	}
	blobtest.Each(t, func(t *testing.T, fresh func() string) {
		for _, c := range damages {
			t.Run(c.name, func(t *testing.T) {
				location := fresh()
				s, running, loaded := filled(t, location, "a"), newServer(t, location), newServer(t, location)
				running.want("a", "")
				filled(t, location, "b", "c")
				rollback(t, s, "")
				promote(t, s, DefaultChannel, "b")
				key := publish(t, s, tiny(t, "d"), stable, Published).Snapshot.File
				loaded.want("d", "")
				sound := contents(t, s.bucket, key)
				check(t, s.bucket.Delete(t.Context(), key))
				if c.damage != nil {
					replace(t, s.bucket, key, c.damage(sound, contents(t, s.bucket, entry(t, s, "a").File)))
				}

				loaded.want("d", "")
				running.want("a", c.problem)
				running.look(t.Context()) // too soon to try again
				if status := running.want("a", c.problem); !status.Behind || status.Failures != 2 {
					t.Errorf("the running server has %+v", status)
				}
				running.wantWarnings(1)
				restarted := newServer(t, location)
				if status := restarted.want("b", c.problem); !status.Behind || status.Wanted != "d" {
					t.Errorf("the restarted server has %+v", status)
				}

				replace(t, s.bucket, key, sound)
				if running.want("d", "").Behind || restarted.want("d", "").Behind {
					t.Error("a server is still behind")
				}
			})
		}
	})
}

func TestStoreEmptiedAndRefilled(t *testing.T) {
	blobtest.Each(t, func(t *testing.T, fresh func() string) {
		location, older := fresh(), filled(t, fresh(), "older")
		s, server := filled(t, location, "a", "b"), newServer(t, location)
		restore := keepCopy(t, s)
		empty := func() {
			infos, err := s.bucket.List(t.Context(), "", "")
			check(t, err)
			for _, info := range infos {
				check(t, s.bucket.Delete(t.Context(), info.Key))
			}
		}
		server.want("b", "")
		replace(t, s.bucket, recordKey(2), "damaged")
		server.want("b", "lost record 2")
		check(t, s.bucket.Delete(t.Context(), recordKey(2)))
		server.want("b", "lost record 2")
		empty()
		server.want("b", "there is no snapshot")
		restore()
		if server.want("b", "").Swaps != 1 {
			t.Error("the same snapshot was loaded again")
		}

		empty() // and refilled to the same length between two looks
		filled(t, location, "x", "y")
		server.want("y", "")

		empty()
		for _, key := range []string{recordKey(1), entry(t, older, "older").File} {
			replace(t, s.bucket, key, contents(t, older.bucket, key))
		}
		server.want("older", "")
	})
}

func TestStoreGoesAwayOrHangs(t *testing.T) {
	location := t.TempDir()
	filled(t, location, "a")
	server, stuck := newServer(t, location), make(chan struct{})
	var state atomic.Value
	var calls atomic.Int32
	intercept(server.store, func(_, key string, call func() error) error {
		switch mode := state.Load(); {
		case mode == "away":
			return fmt.Errorf("connection %d refused", calls.Add(1))
		case mode == "hung", mode == "hung on snapshots" && isSnapshotFile(key):
			<-stuck // deaf to its context, like a call on a dead network volume
			return errors.New("too late")
		}
		return call()
	})
	state.Store("away")
	server.want("", "refused")
	if status := server.want("", "refused"); status.Reachable || status.StoreErrors != 2 {
		t.Errorf("with the store away: %+v", status)
	}
	server.wantWarnings(1)
	state.Store("well")
	server.want("a", "")

	filled(t, location, "b")
	history(t, server.store)
	patient := server.options.Deadline
	server.options.Deadline = 20 * time.Millisecond
	for _, mode := range []string{"hung on snapshots", "hung"} {
		state.Store(mode)
		server.want("a", "deadline exceeded")
	}
	state.Store("well")
	server.options.Deadline = patient
	server.want("b", "")
	close(stuck)
}

func TestSnapshotThatDoesNotFitIsNotOpened(t *testing.T) {
	location := t.TempDir()
	filled(t, location, "a")
	server := newServer(t, location)
	server.want("a", "")
	filled(t, location, "b")
	server.options.MemoryLimit = 1000
	intercept(server.store, func(_, key string, call func() error) error {
		if isSnapshotFile(key) {
			t.Error("the file was opened")
		}
		return call()
	})
	server.want("a", "the memory limit is 1000 B")
}

func TestPanicWhileWarming(t *testing.T) {
	location := t.TempDir()
	filled(t, location, "a")
	server := newServer(t, location)
	server.want("a", "")
	filled(t, location, "b")
	server.warmUp = func() { panic("out of range") }
	server.want("a", "out of range")
}

func TestRunFollowsUntilCancelled(t *testing.T) {
	location := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	options, swapped, stopped := DefaultFollowOptions(), make(chan string), make(chan struct{})
	options.Poll, options.Log = time.Millisecond, slog.New(slog.DiscardHandler)
	go func() {
		defer close(stopped)
		open(t, location).Follow(options, func(_ context.Context, snap *snapshot.Snapshot) error {
			swapped <- snap.Manifest.ID
			return nil
		}).Run(ctx)
	}()
	for _, id := range []string{"a", "b"} {
		filled(t, location, id)
		if got := <-swapped; got != id {
			t.Errorf("swapped in %s, want %s", got, id)
		}
	}
	cancel()
	<-stopped
}
