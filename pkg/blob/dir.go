package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Snapshots hold users' histories, so only the owner and the group may read them.
const (
	FileMode   = 0o640
	folderMode = 0o770
)

// Dir is a bucket in a directory, whose file system must have hard links. The first Create makes it.
type Dir string

func (d Dir) path(key string) string { return filepath.Join(string(d), filepath.FromSlash(key)) }

// Create implements Bucket. Unlike a rename, a link fails if its name is taken.
func (d Dir) Create(ctx context.Context, key string, body io.Reader, size int64) error {
	path, temp := d.path(key), d.path(TempKey())
	for _, folder := range []string{filepath.Dir(temp), filepath.Dir(path)} {
		if err := makeFolder(folder); err != nil {
			return err
		}
	}
	defer func() { _ = os.Remove(temp) }()
	if err := writeSynced(temp, stoppable{ctx, body}, size); err != nil {
		return err
	}
	if err := os.Link(temp, path); errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EPERM) {
		return fmt.Errorf("the file system needs hard links, to create a file only if it is absent: %w", err)
	} else if err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func writeSynced(path string, body io.Reader, size int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, FileMode)
	if err != nil {
		return err
	}
	written, err := io.CopyBuffer(struct{ io.Writer }{file}, body, make([]byte, min(size+1, 1<<20)))
	if err == nil && written != size {
		err = fmt.Errorf("the body has %d bytes, not %d", written, size)
	}
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// makeFolder is os.MkdirAll that survives a power cut.
func makeFolder(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, folderMode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(parent)
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Open implements Bucket.
func (d Dir) Open(ctx context.Context, key string) (*Object, error) {
	file, err := os.OpenFile(d.path(key), os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe must not block
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", file.Name())
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Object{Size: info.Size(), Content: struct {
		io.Reader
		io.ReaderAt
		io.Closer
	}{stoppable{ctx, file}, file, file}}, nil
}

// List implements Bucket.
func (d Dir) List(ctx context.Context, folder, after string) ([]Info, error) {
	var infos []Info
	err := fs.WalkDir(os.DirFS(d.path(folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && folder+name > after {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				infos = append(infos, Info{Key: folder + name, Size: info.Size(), Modified: info.ModTime()})
			}
		}
		if err == nil || errors.Is(err, fs.ErrNotExist) { // it may have been deleted just now
			return ctx.Err()
		}
		return fmt.Errorf("listing %s: %w", d.path(folder), err)
	})
	slices.SortFunc(infos, func(a, b Info) int { return strings.Compare(a.Key, b.Key) })
	return infos, err
}

// Delete implements Bucket.
func (d Dir) Delete(_ context.Context, key string) error {
	if err := os.Remove(d.path(key)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if strings.Count(key, "/") > 1 {
		_ = os.Remove(filepath.Dir(d.path(key))) // an inner folder goes with its last file, as on S3
	}
	return nil
}

// stoppable fails once its context has ended.
type stoppable struct {
	ctx context.Context
	r   io.Reader
}

func (s stoppable) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.r.Read(p)
}
