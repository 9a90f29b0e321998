package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/usher-rec/usher/pkg/blob"
	"github.com/usher-rec/usher/pkg/blob/blobtest"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
)

func TestContract(t *testing.T) {
	contract := map[string]func(*testing.T, string){
		"rollback":         testRollback,
		"refusal":          testRefusal,
		"same id":          testSameID,
		"unchanged":        testUnchanged,
		"refresh":          testRefresh,
		"prune":            testPrune,
		"prune leftovers":  testPruneLeftovers,
		"damaged record":   testDamagedRecord,
		"damaged snapshot": testDamagedSnapshot,
		"parts":            testParts,
	}
	blobtest.Each(t, func(t *testing.T, fresh func() string) {
		for name, test := range contract {
			t.Run(name, func(t *testing.T) { test(t, fresh()) })
		}
	})
}

var forced = PublishOptions{Channel: DefaultChannel, Force: true}

func testRollback(t *testing.T, location string) {
	s := filled(t, location, "a", "b", "c")
	rollback(t, s, "")
	wantCurrent(t, s, DefaultChannel, "b")
	rollback(t, s, "")
	wantCurrent(t, s, DefaultChannel, "a")
	_, err := s.Rollback(t.Context(), DefaultChannel, "", "")
	wantError(t, err, "no snapshot before a")
	_, err = s.Rollback(t.Context(), DefaultChannel, "c", "")
	wantError(t, err, "not an earlier snapshot")

	publish(t, s, tiny(t, "d"), forced, Withheld)
	publish(t, s, tiny(t, "d"), PublishOptions{Channel: "canary"}, Published)
	wantCurrent(t, open(t, location), DefaultChannel, "a")
	var states []string
	for _, row := range history(t, s).Standings() {
		states = append(states, row.Snapshot.ID+" "+row.State)
	}
	if want := []string{"d current", "d withheld", "a held", "b rolled-back", "c rolled-back"}; !slices.Equal(states, want) {
		t.Errorf("the states are %q, want %q", states, want)
	}

	promote(t, s, DefaultChannel, "canary")
	publish(t, s, tiny(t, "e"), stable, Published)
	rollback(t, s, "a")
	promote(t, s, DefaultChannel, "a") // only lifts the hold
	publish(t, s, tiny(t, "f"), stable, Published)
	rollback(t, s, "")
	wantCurrent(t, s, DefaultChannel, "a")
}

func testRefusal(t *testing.T, location string) {
	s := filled(t, location, "a")
	if failed := publish(t, s, shrunk(t, "b"), stable, Refused).Checks.Failed(); !slices.Equal(failed, []string{"ratings"}) {
		t.Errorf("it failed on %q", failed)
	}
	wantCurrent(t, s, DefaultChannel, "a")
	publish(t, s, shrunk(t, "c"), stable, Refused) // a refused snapshot sets no precedent
	publish(t, s, shrunk(t, "b"), forced, Promoted)
	publish(t, s, shrunk(t, "d"), stable, Published) // an accepted one does
	wantFiles(t, s, snapshotFolder, "a", "b", "c", "d")
}

func testSameID(t *testing.T, location string) {
	s := filled(t, location, "a", "b")
	again := tiny(t, "a")
	again.Manifest.Created = again.Manifest.Created.Add(time.Minute)
	if !publish(t, s, again, forced, Published).Repeated || len(history(t, s).Records) != 2 {
		t.Error("an id was published twice")
	}
	wantCurrent(t, s, DefaultChannel, "b")
	again.Manifest.Recipe = "other"
	_, err := s.Publish(t.Context(), again, stable)
	wantError(t, err, "made from other data or options")
}

func testUnchanged(t *testing.T, location string) {
	s, m := filled(t, location, "a"), tiny(t, "a").Manifest
	want := func(channel, fingerprint, recipe, want string) {
		t.Helper()
		if id, err := s.Unchanged(t.Context(), channel, fingerprint, recipe); id != want || err != nil {
			t.Errorf("got %q, %v, want %q", id, err, want)
		}
	}
	want(DefaultChannel, m.Data.Fingerprint, m.Recipe, "a")
	want(DefaultChannel, "other", m.Recipe, "")
	want(DefaultChannel, m.Data.Fingerprint, "other", "")
	want("canary", m.Data.Fingerprint, m.Recipe, "")
	replace(t, s.bucket, entry(t, s, "a").File, "damaged")
	want(DefaultChannel, m.Data.Fingerprint, m.Recipe, "")
}

func newItems() []dataset.Item { return append(tinyData.World().Items, dataset.Item{ID: "new"}) }

func testRefresh(t *testing.T, location string) {
	s, trainer := filled(t, location, "a"), open(t, location)
	intercept(s, func(operation, key string, call func() error) error {
		if operation == "create" && key == recordKey(2) {
			publish(t, trainer, tiny(t, "b"), stable, Published)
		}
		return call()
	})
	outcome, err := s.Refresh(t.Context(), DefaultChannel, newItems(), false)
	check(t, err)
	if outcome.Reason != "new items for b" {
		t.Errorf("a refresh undid the training that overtook it: %+v", outcome.Record)
	}
	if outcome, err = s.Refresh(t.Context(), DefaultChannel, newItems(), false); err != nil || outcome.Record != nil {
		t.Errorf("the same items gave %+v, %v", outcome.Record, err)
	}
	if outcome, err = s.Refresh(t.Context(), DefaultChannel, newItems()[:1], false); err != nil || outcome.Action != Refused {
		t.Errorf("one item of ten gave %+v, %v", outcome.Record, err)
	}
	rollback(t, s, "a")
	outcome, err = s.Refresh(t.Context(), DefaultChannel, newItems(), false)
	check(t, err)
	wantCurrent(t, s, DefaultChannel, outcome.Snapshot.ID)
	publish(t, s, tiny(t, "c"), stable, Withheld)
}

func prune(t *testing.T, s *Store, keep int) {
	t.Helper()
	planned, err := s.Prunable(t.Context(), keep)
	check(t, err)
	deleted, err := s.Prune(t.Context(), keep)
	check(t, err)
	if !slices.Equal(planned, deleted) {
		t.Errorf("planned to delete %v, and deleted %v", planned, deleted)
	}
}

func testPrune(t *testing.T, location string) {
	s := filled(t, location, "a", "b", "c", "d")
	promote(t, s, "pinned", "a")
	for _, id := range []string{"x", "y", "z"} {
		publish(t, s, shrunk(t, id), stable, Refused)
	}
	prune(t, s, 2)
	wantFiles(t, s, snapshotFolder, "a", "c", "d", "y", "z")
	_, err := s.Promote(t.Context(), DefaultChannel, "b", "")
	wantError(t, err, "b was pruned")
	rollback(t, s, "")
	rollback(t, s, "")
	wantCurrent(t, s, DefaultChannel, "a")
	promote(t, s, DefaultChannel, "a")
	publish(t, s, tiny(t, "b"), forced, Published) // from a backup, as a new file
	prune(t, s, 1)
	wantFiles(t, s, snapshotFolder, "a", "b")
}

func testPruneLeftovers(t *testing.T, location string) {
	s := filled(t, location, "a")
	for _, key := range []string{
		"snapshots/orphan.usher", "snapshots/notes.txt", "runs/r/p" + partSuffix, "runs/mine.csv", blob.TempKey(), "tmp/mine",
	} {
		replace(t, s.bucket, key, "text")
	}
	prune(t, s, 1)
	wantFiles(t, s, snapshotFolder, "a", "notes", "orphan")
	wantFiles(t, s, runFolder, "mine", "r/p")
	s.now = func() time.Time { return time.Now().Add(gracePeriod + time.Hour) }
	prune(t, s, 1)
	wantFiles(t, s, snapshotFolder, "a", "notes")
	wantFiles(t, s, runFolder, "mine")
	wantFiles(t, s, blob.TempFolder, "mine")
}

func testDamagedRecord(t *testing.T, location string) {
	s := filled(t, location, "a", "b")
	replace(t, s.bucket, recordKey(2), strings.Replace(contents(t, s.bucket, recordKey(2)), `"id":"b"`, `"id":"c"`, 1))
	wantCurrent(t, s, DefaultChannel, "a")
	publish(t, s, tiny(t, "d"), stable, Published)
	_, err := s.Prune(t.Context(), 1)
	wantError(t, err, recordKey(2))
	check(t, s.bucket.Delete(t.Context(), recordKey(2)))
	publish(t, s, tiny(t, "e"), stable, Published)
	prune(t, s, 1)
	wantCurrent(t, open(t, location), DefaultChannel, "e")
}

func testDamagedSnapshot(t *testing.T, location string) {
	s := filled(t, location, "a", "b", "c")
	replace(t, s.bucket, entry(t, s, "b").File, contents(t, s.bucket, entry(t, s, "a").File))
	_, err := s.Rollback(t.Context(), DefaultChannel, "", "")
	wantError(t, err, "SHA-256")
	_, err = s.Promote(t.Context(), "canary", "b", "")
	wantError(t, err, "SHA-256")
	check(t, s.bucket.Delete(t.Context(), entry(t, s, "c").File))
	publish(t, s, tiny(t, "c"), forced, Published)
	wantCurrent(t, s, DefaultChannel, "c")
}

func testParts(t *testing.T, location string) {
	s := open(t, location)
	for i, name := range []string{"svd", "ease", "svd"} {
		file, err := snapshot.EncodeArrays(i, model.Arrays{"a": {Ints: []int32{7}}})
		check(t, err)
		check(t, s.PutPart(t.Context(), "run", name, file))
		wantError(t, s.PutPart(t.Context(), "../run", name, file), "the run id")
	}
	if names, err := s.Parts(t.Context(), "run"); err != nil || !slices.Equal(names, []string{"ease", "svd"}) {
		t.Errorf("the parts are %q, %v", names, err)
	}
	part, err := s.OpenPart(t.Context(), "run", "svd")
	check(t, err)
	defer func() { _ = part.Close() }()
	if header, arrays, err := snapshot.ReadArrays[int](part, part.Size); err != nil || header != 0 || arrays["a"].Ints[0] != 7 {
		t.Errorf("read %v, %v, %v", header, arrays, err)
	}
}

func TestRefreshesDoNotCrowdOutTrainings(t *testing.T) {
	s := filled(t, t.TempDir(), "a", "b")
	for i := range gateWindow + 1 {
		_, err := s.Refresh(t.Context(), DefaultChannel, append(newItems(), dataset.Item{ID: fmt.Sprint("new ", i)}), false)
		check(t, err)
	}
	if window := history(t, s).Channel(DefaultChannel).window(); len(window) != 2 || window[1].ID != "a" {
		t.Errorf("the gate compares with %+v", window)
	}
	prune(t, s, 2)
	rollback(t, s, "a")
}

func TestReadingCreatesNothing(t *testing.T) {
	location := filepath.Join(t.TempDir(), "missing")
	s := open(t, location)
	_, load := s.Current(t.Context(), DefaultChannel)
	_, back := s.Rollback(t.Context(), DefaultChannel, "", "")
	_, forth := s.Promote(t.Context(), DefaultChannel, "a", "")
	_, pruning := s.Prune(t.Context(), 1)
	for _, err := range []error{load, back, forth, pruning} {
		if !errors.Is(err, ErrNoSnapshot) {
			t.Errorf("got %v", err)
		}
	}
	if _, err := os.Stat(location); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the store was created: %v", err)
	}
}

func TestStoreThatOverwritesIsRefused(t *testing.T) {
	s := open(t, t.TempDir())
	bucket := s.bucket
	intercept(s, func(operation, key string, call func() error) error {
		if operation == "create" {
			check(t, bucket.Delete(t.Context(), key))
		}
		return call()
	})
	_, err := s.Publish(t.Context(), tiny(t, "a"), stable)
	wantError(t, err, "If-None-Match")
	wantFiles(t, s, "")
}
