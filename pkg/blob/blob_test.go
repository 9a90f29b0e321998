package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/usher-rec/usher/pkg/blob/blobtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, b Bucket, key, text string) error {
	return b.Create(t.Context(), key, strings.NewReader(text), int64(len(text)))
}

func get(t *testing.T, b Bucket, key string) string {
	t.Helper()
	object, err := b.Open(t.Context(), key)
	check(t, err)
	defer func() { _ = object.Close() }()
	text, err := io.ReadAll(object)
	check(t, err)
	if object.Size != int64(len(text)) {
		t.Errorf("%s has size %d but %d bytes", key, object.Size, len(text))
	}
	return string(text)
}

func wantKeys(t *testing.T, b Bucket, folder, after string, want ...string) {
	t.Helper()
	infos, err := b.List(t.Context(), folder, after)
	check(t, err)
	var keys []string
	for _, info := range infos {
		keys = append(keys, info.Key)
	}
	if !slices.Equal(keys, want) {
		t.Errorf("%q after %q lists %q, want %q", folder, after, keys, want)
	}
}

func TestContract(t *testing.T) {
	contract := map[string]func(*testing.T, Bucket){
		"the first writer wins":     testFirstWins,
		"one of many writers wins":  testOneWinner,
		"a broken body is not kept": testBrokenBody,
		"listing and deleting":      testListing,
		"an ended context":          testEndedContext,
	}
	blobtest.Each(t, func(t *testing.T, fresh func() string) {
		for name, test := range contract {
			t.Run(name, func(t *testing.T) {
				b, err := Open(fresh())
				check(t, err)
				test(t, b)
			})
		}
	})
}

func testFirstWins(t *testing.T, b Bucket) {
	if _, err := b.Open(t.Context(), "a/b"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("opening a missing key: %v", err)
	}
	check(t, put(t, b, "a/b", "first"))
	if err := put(t, b, "a/b", "second"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("creating a key again: %v", err)
	}
	check(t, put(t, b, "a/empty", ""))
	if got := get(t, b, "a/b") + get(t, b, "a/empty"); got != "first" {
		t.Errorf("read %q", got)
	}
}

func testOneWinner(t *testing.T, b Bucket) {
	errs := make([]error, 8)
	var writers sync.WaitGroup
	for i := range errs {
		writers.Go(func() { errs[i] = put(t, b, "a/key", fmt.Sprint(i)) })
	}
	writers.Wait()
	winner := get(t, b, "a/key")
	for i, err := range errs {
		if (err == nil) != (fmt.Sprint(i) == winner) {
			t.Errorf("writer %d got %v, and the winner is %s", i, err, winner)
		}
	}
}

func testBrokenBody(t *testing.T, b Bucket) {
	for _, end := range []error{io.EOF, syscall.ENOSPC} {
		if b.Create(t.Context(), "a/b", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(end)), 8) == nil {
			t.Errorf("half a body that ended with %v was accepted", end)
		}
	}
	wantKeys(t, b, "", "")
}

func testListing(t *testing.T, b Bucket) {
	wantKeys(t, b, "a/", "")
	for _, key := range []string{"a/2", "a/1", "a/x/1", "a/x.1", "ab/1"} {
		check(t, put(t, b, key, "text"))
	}
	wantKeys(t, b, "a/", "", "a/1", "a/2", "a/x.1", "a/x/1")
	wantKeys(t, b, "a/", "a/2", "a/x.1", "a/x/1")
	infos, err := b.List(t.Context(), "ab/", "")
	check(t, err)
	if info := infos[0]; info.Size != 4 || time.Since(info.Modified).Abs() > time.Hour {
		t.Errorf("listed %+v", info)
	}
	for _, key := range []string{"a/x/1", "a/1", "a/1", "a/never"} {
		check(t, b.Delete(t.Context(), key))
	}
	wantKeys(t, b, "a/", "", "a/2", "a/x.1")
}

func testEndedContext(t *testing.T, b Bucket) {
	check(t, put(t, b, "a/1", "text"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if infos, err := b.List(ctx, "a/", ""); err == nil {
		t.Errorf("a cancelled listing gave %v and no error", infos)
	}
	if b.Create(ctx, "a/2", strings.NewReader("text"), 4) == nil {
		t.Error("a cancelled Create succeeded")
	}
}

func TestUploadInPartsKeepsItsCondition(t *testing.T) {
	b, err := openS3(blobtest.S3(t))
	check(t, err)
	b.partBytes = 5 << 20 // the least that S3 takes
	large := strings.Repeat("0123456789", 600_000)
	check(t, put(t, b, "large", large))
	if get(t, b, "large") != large {
		t.Error("the parts were not joined")
	}
	// A rival takes the key after the upload has begun.
	rival := readerFunc(func([]byte) (int, error) {
		check(t, put(t, b, "contested", "rival"))
		return 0, io.EOF
	})
	err = b.Create(t.Context(), "contested", io.MultiReader(rival, strings.NewReader(large)), int64(len(large)))
	if !errors.Is(err, fs.ErrExist) || get(t, b, "contested") != "rival" {
		t.Errorf("the later upload gave %v", err)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestObjectsByURL(t *testing.T) {
	location := blobtest.S3(t)
	b, err := Open(location + "/in/")
	check(t, err)
	check(t, put(t, b, "day 1/50% #1.csv", "0123456789"))
	infos, err := ListObjects(t.Context(), location+"/in")
	check(t, err)
	if want := location + "/in/day 1/50% #1.csv"; len(infos) != 1 || infos[0].Key != want {
		t.Fatalf("listed %v, want %s", infos, want)
	}
	object, err := OpenObject(t.Context(), infos[0].Key)
	check(t, err)
	defer func() { _ = object.Close() }()
	piece := make([]byte, 3)
	if _, err := object.ReadAt(piece, 4); err != nil || string(piece) != "456" {
		t.Errorf("ReadAt gave %q, %v", piece, err)
	}
	if _, err := ListObjects(t.Context(), location+"-missing"); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing bucket must not pass for an empty one: %v", err)
	}
}

func TestSilentConnectionFails(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(bytes.Repeat([]byte("x"), 1<<16))
		<-r.Context().Done()
	}))
	defer server.Close()
	transport, err := newTransport(false, 100*time.Millisecond)
	check(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
	check(t, err)
	reply, err := transport.RoundTrip(request)
	if err == nil {
		defer func() { _ = reply.Body.Close() }()
		_, err = io.Copy(io.Discard, reply.Body)
	}
	if !os.IsTimeout(err) {
		t.Errorf("a reply that stalls gave %v", err)
	}
}

func TestLocations(t *testing.T) {
	for location, want := range map[string]Dir{
		"a/b": "a/b", "50% #1": "50% #1", "file:///a/b%20c": "/a/b c", "file://localhost/a": "/a",
	} {
		if got, err := Open(location); err != nil || got != want {
			t.Errorf("Open(%q) = %v, %v", location, got, err)
		}
	}
	for _, location := range []string{
		"", "gs://bucket", "file://relative/path", "s3://", "s3://key:secret@bucket/path", "postgres://me:secret@db/shop",
	} {
		if _, err := Open(location); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("Open(%q) gave %v", location, err)
		}
	}
}

func TestDirectoryIsPrivateAndMadeOnlyByWriting(t *testing.T) {
	root := filepath.Join(t.TempDir(), "store")
	b := Dir(root)
	wantKeys(t, b, "a/", "")
	if _, err := os.Stat(root); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading made the directory: %v", err)
	}
	check(t, put(t, b, "a/b", "text"))
	check(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o007 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
	check(t, syscall.Mkfifo(filepath.Join(root, "a", "pipe"), 0o600))
	if _, err := b.Open(t.Context(), "a/pipe"); err == nil {
		t.Error("a named pipe was opened as an object")
	}
}
