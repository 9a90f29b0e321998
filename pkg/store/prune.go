package store

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/usher-rec/usher/pkg/blob"
)

// DefaultKeep is how many snapshots of each channel Prune keeps unless told otherwise.
const DefaultKeep = 5

const (
	// gracePeriod is how long a file that no record names is taken to be someone's work in progress.
	gracePeriod = 24 * time.Hour
	// maxRetired keeps a record well within maxRecordBytes.
	maxRetired = 2000
)

// Prunable returns the files that Prune would delete now.
func (s *Store) Prunable(ctx context.Context, keep int) ([]blob.Info, error) {
	files, err := s.listFiles(ctx, keep)
	if err != nil {
		return nil, err
	}
	h, err := s.historyUpTo(ctx, 0)
	if err != nil {
		return nil, err
	}
	unwanted, err := s.unwanted(h, files[snapshotFolder], keep)
	return append(unwanted, s.abandoned(files)...), err
}

// Prune deletes the snapshots beyond the last keep of each channel, and what unfinished work left
// behind more than a day ago. It returns what it deleted.
func (s *Store) Prune(ctx context.Context, keep int) ([]blob.Info, error) {
	files, err := s.listFiles(ctx, keep)
	if err != nil {
		return nil, err
	}
	var unwanted []blob.Info
	// Once a file is retired no later record can name it, so deleting it races with nothing.
	retire := func(h *History) (_ *Record, err error) {
		unwanted, err = s.unwanted(h, files[snapshotFolder], keep)
		r := &Record{Action: Retired, Reason: fmt.Sprintf("pruned to %d a channel", keep)}
		for _, file := range unwanted {
			if !h.retired[file.Key] && len(r.Files) < maxRetired {
				r.Files = append(r.Files, file.Key)
			}
		}
		if len(r.Files) == 0 {
			return nil, err
		}
		return r, nil
	}
	for more := true; more; {
		r, err := s.commit(ctx, retire)
		if err != nil {
			return nil, err
		}
		more = r != nil
	}
	var deleted []blob.Info
	for _, file := range append(unwanted, s.abandoned(files)...) {
		if err := s.retryStep(ctx, func() error { return s.bucket.Delete(ctx, file.Key) }); err != nil {
			return deleted, err
		}
		deleted = append(deleted, file)
	}
	return deleted, nil
}

// listFiles lists, by folder, all that Prune may touch.
func (s *Store) listFiles(ctx context.Context, keep int) (map[string][]blob.Info, error) {
	if keep < 1 {
		return nil, errors.New("pruning must keep at least one snapshot")
	}
	if s.loneFile != "" {
		return nil, s.Probe(ctx)
	}
	files := map[string][]blob.Info{}
	for _, folder := range []string{snapshotFolder, runFolder, blob.TempFolder} {
		infos, err := retry(ctx, s, func() ([]blob.Info, error) { return s.bucket.List(ctx, folder, "") })
		if err != nil {
			return nil, err
		}
		files[folder] = infos
	}
	return files, nil
}

// unwanted returns the snapshot files that no channel keeps and that are not new uploads.
func (s *Store) unwanted(h *History, files []blob.Info, keep int) ([]blob.Info, error) {
	if err := h.Damage(); err != nil {
		return nil, fmt.Errorf("not pruning, because %w", err)
	}
	if len(h.Records) == 0 { // the wrong place, or a store that has lost its records
		return nil, fmt.Errorf("%s: %w, so there is nothing to prune", s.location, ErrNoSnapshot)
	}
	named, kept := map[string]bool{}, h.kept(keep)
	for _, r := range h.Records {
		named[r.Snapshot.File] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(file blob.Info) bool {
		return kept[file.Key] || !isSnapshotFile(file.Key) || !named[file.Key] && !h.retired[file.Key] && s.recent(file)
	}), nil
}

// kept returns the files of each channel's last few snapshots. They are counted in three ways, so
// that neither refreshes nor refusals crowd out the trainings that a rollback needs.
func (h *History) kept(keep int) map[string]bool {
	kept := map[string]bool{}
	keepLast := func(records []*Record, counts func(*Record) bool) {
		left := keep
		for _, r := range slices.Backward(records) {
			if left > 0 && counts(r) && !h.Retired(r.Snapshot) {
				kept[r.Snapshot.File] = true
				left--
			}
		}
	}
	for name, c := range h.channels {
		keepLast(c.Line, func(*Record) bool { return true })
		keepLast(c.Line, func(r *Record) bool { return r.Action != Refreshed })
		keepLast(h.Records, func(r *Record) bool { return r.Channel == name })
	}
	return kept
}

func (s *Store) recent(file blob.Info) bool { return s.now().Sub(file.Modified) < gracePeriod }

// abandoned returns old temporary files, and the parts of runs that have had no new part for long.
func (s *Store) abandoned(files map[string][]blob.Info) []blob.Info {
	active := map[string]bool{}
	for _, part := range files[runFolder] {
		active[path.Dir(part.Key)] = active[path.Dir(part.Key)] || s.recent(part)
	}
	return slices.DeleteFunc(slices.Concat(files[runFolder], files[blob.TempFolder]), func(file blob.Info) bool {
		return !isLeftover(file.Key) || s.recent(file) || active[path.Dir(file.Key)]
	})
}

// isLeftover tells the store's own working files from others that share its folders.
func isLeftover(key string) bool {
	return path.Ext(key) == partSuffix || path.Ext(key) == blob.TempSuffix
}
