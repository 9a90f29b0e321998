package store

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/usher-rec/usher/pkg/blob"
	"github.com/usher-rec/usher/pkg/snapshot"
)

func partKey(run, name string) (string, error) {
	return runFolder + run + "/" + name + partSuffix, errors.Join(CheckRun(run), snapshot.CheckName("the part", name))
}

// CheckRun reports whether a name can be the id of a run that is spread over several processes.
func CheckRun(run string) error { return snapshot.CheckName("the run id", run) }

// PutPart stores one part of a run. If the part is there already, the first one stays.
func (s *Store) PutPart(ctx context.Context, run, name string, file snapshot.File) error {
	key, err := partKey(run, name)
	if err != nil {
		return err
	}
	if err := s.Probe(ctx); err != nil {
		return err
	}
	return s.create(ctx, key, file.Reader, file.Size())
}

// Parts returns the names of a run's parts, in order.
func (s *Store) Parts(ctx context.Context, run string) ([]string, error) {
	if err := CheckRun(run); err != nil {
		return nil, err
	}
	folder := runFolder + run + "/"
	infos, err := retry(ctx, s, func() ([]blob.Info, error) { return s.bucket.List(ctx, folder, "") })
	var names []string
	for _, info := range infos {
		if name, isPart := strings.CutSuffix(strings.TrimPrefix(info.Key, folder), partSuffix); isPart {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

// OpenPart opens a part for snapshot.ReadArrays, or returns fs.ErrNotExist.
func (s *Store) OpenPart(ctx context.Context, run, name string) (*blob.Object, error) {
	key, err := partKey(run, name)
	if err != nil {
		return nil, err
	}
	return s.bucket.Open(ctx, key)
}
