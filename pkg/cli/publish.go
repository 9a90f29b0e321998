package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"

	"github.com/usher-rec/usher/pkg/blob"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/store"
)

// publishFlags say where a trained snapshot goes.
type publishFlags struct {
	Store  string `help:"Publish to this store: a directory or an s3:// URL." placeholder:"URL"`
	Output string `help:"Write the snapshot to this file instead, with no gate." placeholder:"FILE"`
	gateFlags
	Channel string `help:"Publish to this channel." default:"${default_channel}"`
	Keep    uint   `help:"Then prune the store to this many snapshots a channel. The default is not to prune." placeholder:"N"`
}

type gateFlags struct {
	Force bool `help:"Promote the snapshot even if the gate refuses it."`
}

// open checks the flags, and returns the store, or nil with --output.
func (f *publishFlags) open() (*store.Store, error) {
	switch {
	case f.Store == "" && f.Output == "":
		return nil, usageError(errors.New("say where the snapshot goes, with --store or --output"))
	case f.Store != "" && f.Output != "" && (!isExported(f.Store) || os.Getenv("USHER_OUTPUT") != ""):
		return nil, usageError(errors.New("--store and --output cannot be used together"))
	case f.Output != "":
		return nil, nil
	}
	return openChannel(f.Store, f.Channel)
}

// isExported reports whether a store is the environment's, which a rival flag on the command line beats.
func isExported(location string) bool { return location == os.Getenv("USHER_STORE") }

func openChannel(location, channel string) (*store.Store, error) {
	s, err := store.Open(location)
	if err = errors.Join(err, store.CheckChannel(channel)); err != nil {
		return nil, usageError(err)
	}
	return s, nil
}

// unchanged fails if the snapshot could not be written, and reports whether the same data and recipe
// are already current, so that there is nothing to fit.
func (f *publishFlags) unchanged(ctx context.Context, console *Console, fingerprint, recipe string) (bool, error) {
	s, err := f.open()
	if err != nil {
		return false, err
	}
	if s == nil {
		pending, err := pendingFile(f.Output)
		if err != nil {
			return false, err
		}
		return false, pending.Cleanup()
	}
	if err := s.Probe(ctx); err != nil {
		return false, err
	}
	id, err := s.Unchanged(ctx, f.Channel, fingerprint, recipe)
	if id != "" {
		fmt.Fprintf(console.Err, "Nothing to publish: snapshot %s on channel %s has the same data and options.\n", id, f.Channel)
	}
	return id != "", err
}

// publish sends a snapshot where the flags say, and tells the outcome.
func (f *publishFlags) publish(ctx context.Context, console *Console, snap *snapshot.Snapshot) error {
	s, err := f.open()
	if err != nil {
		return err
	}
	if s == nil {
		return writeSnapshotFile(console, f.Output, snap.Manifest.ID, func(w io.Writer) error { return snapshot.Write(w, snap) })
	}
	outcome, err := s.Publish(ctx, snap, store.PublishOptions{Channel: f.Channel, Force: f.Force})
	if err != nil {
		return err
	}
	verdict := tellOutcome(console, f.Store, outcome)
	if f.Keep == 0 {
		return verdict
	}
	deleted, err := s.Prune(ctx, int(f.Keep))
	tellPruned(console, "Deleted", deleted)
	return errors.Join(verdict, err)
}

// pendingFile returns a file that replaces the one at path only when it is whole.
func pendingFile(path string) (*renameio.PendingFile, error) {
	if blob.IsS3(path) {
		return nil, usageError(errors.New("--output takes a local file; publish to S3 with --store"))
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(blob.FileMode))
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	return pending, nil
}

func writeSnapshotFile(console *Console, path, id string, write func(io.Writer) error) error {
	pending, err := pendingFile(path)
	if err != nil {
		return err
	}
	if err = write(pending); err == nil {
		err = pending.CloseAtomicallyReplace()
	}
	if err != nil {
		return errors.Join(err, pending.Cleanup())
	}
	fmt.Fprintf(console.Err, "Wrote snapshot %s to %s.\n", id, path)
	return nil
}

// tellOutcome says what became of a snapshot, and returns a refusal as an error.
func tellOutcome(console *Console, location string, o store.Outcome) error {
	id := o.Snapshot.ID
	if len(o.Checks.Failed()) > 0 {
		printChecks(console.Err, o.Checks)
	}
	promote := fmt.Sprintf("usher snapshot promote %s --store %s --channel %s", id, shellWord(location), o.Channel)
	switch {
	case o.Action == store.Refused:
		return exitError{fmt.Errorf("snapshot %s is stored but not promoted: it %s\n"+
			"If the change is intended, run again with --force, or run:\n  %s", id, o.Reason, promote), exitRefused}
	case o.Action == store.Withheld:
		fmt.Fprintf(console.Err, "Stored snapshot %s but did not promote it: %s. To serve it, run:\n  %s\n", id, o.Reason, promote)
	case o.Repeated:
		fmt.Fprintf(console.Err, "Snapshot %s was already published to channel %s of %s.\n", id, o.Channel, location)
	default:
		fmt.Fprintf(console.Err, "Published snapshot %s (%s) to channel %s of %s.\n", id, byteSize(o.Snapshot.Size), o.Channel, location)
	}
	return nil
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text for a command that the user may paste.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func printChecks(w io.Writer, checks store.Checks) {
	out := newOutput(w, formatTable, "gate", "before", "now", "allowed", "result")
	for _, c := range checks {
		result := "FAILED"
		if c.Passed {
			result = "ok"
		}
		out.row(textCell(c.Name), textCell(c.Before), textCell(c.Now), textCell(c.Allowed), textCell(result))
	}
	_ = out.flush() // like every other message, it is not worth failing for
}

func tellPruned(console *Console, verb string, files []blob.Info) {
	for _, file := range files {
		fmt.Fprintf(console.Err, "%s %s (%s).\n", verb, file.Key, byteSize(file.Size))
	}
}

func byteSize(size int64) string { return humanize.IBytes(uint64(size)) }
