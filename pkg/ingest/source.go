package ingest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/usher-rec/usher/pkg/blob"
)

// Source is a place that holds rows.
type Source struct {
	// Location is a file, a folder of shards, "-" for standard input, an s3:// object or prefix, or
	// a PostgreSQL connection string.
	Location string
	// Query selects the rows from PostgreSQL.
	Query string
}

// name is safe to print: a connection string may hold a password.
func (s Source) name() string {
	switch {
	case s.Location == "-":
		return "standard input"
	case s.IsDatabase():
		return "the PostgreSQL query"
	}
	return s.Location
}

// eachTable calls visit for each of the source's files that is not empty, or for the query's rows.
func (s Source) eachTable(ctx context.Context, access Access, visit func(*table) error) error {
	if s.IsDatabase() {
		return queryTable(ctx, s, visit)
	}
	files, err := s.files(ctx, access.Stdin)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return fmt.Errorf("there are no files at %s", s.name())
	}
	for _, f := range files {
		err := f.visit(access, visit)
		if err != nil && (len(files) == 1 || !errors.Is(err, errEmpty)) {
			return err
		}
	}
	return nil
}

type file struct {
	name string
	open func() (io.ReadCloser, error)
}

func (s Source) files(ctx context.Context, stdin io.Reader) ([]file, error) {
	switch {
	case s.Location == "-":
		return []file{{s.name(), func() (io.ReadCloser, error) { return interruptible(ctx, stdin), nil }}}, nil
	case blob.IsS3(s.Location):
		return bucketFiles(ctx, s.Location)
	case strings.Contains(s.Location, "://") && !strings.HasPrefix(s.Location, "file://"): // it may hold a password
		return nil, errors.New("cannot read from that kind of URL: give a path, or a file://, s3:// or postgres:// URL")
	}
	return localFiles(s.Location)
}

// interruptible lets ctx end a read from a terminal or an idle pipe.
func interruptible(ctx context.Context, in io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(writer, in)
		writer.CloseWithError(err)
	}()
	return reader
}

func bucketFiles(ctx context.Context, location string) (files []file, err error) {
	add := func(url string) {
		files = append(files, file{url, func() (io.ReadCloser, error) { return blob.OpenObject(ctx, url) }})
	}
	if strings.Count(location, "/") > 2 && !strings.HasSuffix(location, "/") { // it may be an object's key
		object, err := blob.OpenObject(ctx, location)
		if err == nil {
			return []file{{location, func() (io.ReadCloser, error) { return object, nil }}}, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	objects, err := blob.ListObjects(ctx, location)
	for _, object := range objects {
		if !notData.MatchString(strings.TrimPrefix(object.Key, location)) {
			add(object.Key)
		}
	}
	return files, err
}

func localFiles(location string) (files []file, err error) {
	root, err := blob.LocalPath(location)
	if err != nil {
		return nil, err
	}
	add := func(path string) {
		files = append(files, file{path, func() (io.ReadCloser, error) { return os.Open(path) }})
	}
	if info, _ := os.Stat(root); info == nil || !info.IsDir() {
		add(root) // opening it reports any error
		return files, nil
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !notData.MatchString(path) {
			add(filepath.Join(root, path))
		}
		return err
	})
	return files, err
}

// notData matches what lies beside shards, such as _SUCCESS and .part-0.crc.
var notData = regexp.MustCompile(`(?i)(?:^|/)(?:[._]|readme|license)`)

// headBytes is how much of a file is looked at to tell its format.
const headBytes = 4096

var errEmpty = errors.New("the file is empty")

func (f file) visit(access Access, visit func(*table) error) error {
	raw, err := f.open()
	if err != nil {
		return err
	}
	defer func() { _ = raw.Close() }()
	in, err := decompress(raw)
	if err != nil {
		return fileError(f.name, err)
	}
	defer func() { _ = in.Close() }()
	buffered := bufio.NewReaderSize(in, headBytes)
	head, err := buffered.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return fileError(f.name, err)
	}
	var rows rowReader
	switch {
	case bytes.HasPrefix(head, []byte(parquetMagic)):
		parquet, err := openParquet(raw, buffered)
		if err != nil {
			return fileError(f.name, err)
		}
		defer parquet.close()
		rows = parquet
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return fmt.Errorf("%s is a zip archive or an Excel workbook: unpack it, or save it as CSV", f.name)
	default:
		if rows, err = openText(buffered, access); err != nil {
			return fileError(f.name, err)
		}
	}
	t, err := newTable(f.name, rows)
	if err != nil {
		return err
	}
	return visit(t)
}

func decompress(raw io.Reader) (io.ReadCloser, error) {
	in := bufio.NewReader(raw)
	magic, err := in.Peek(4)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return gzip.NewReader(in)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(magic, []byte("\x50\x2a\x4d\x18")): // or pzstd's
		decoder, err := zstd.NewReader(in, zstd.WithDecoderMaxWindow(maxWindowBytes))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(in), nil
}

func fileError(name string, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s is cut off: %w", name, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}
