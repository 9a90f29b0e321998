// Package blob is a bucket of objects that are created only if absent, in a directory or on S3.
package blob

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"
)

// Bucket holds objects under keys whose parts are separated by '/'.
type Bucket interface {
	// Create stores the body, which has the given size, whole or not at all. If the key is taken the
	// error is fs.ErrExist, perhaps because of an earlier try by this same call. After any other
	// error the object may or may not be there.
	Create(ctx context.Context, key string, body io.Reader, size int64) error
	// Open returns an object, or fs.ErrNotExist. Reading it stops when ctx ends.
	Open(ctx context.Context, key string) (*Object, error)
	// List returns, in order, every key below a folder that sorts after the given one. A folder ends
	// with '/', and one that does not exist is empty.
	List(ctx context.Context, folder, after string) ([]Info, error)
	// Delete removes an object, if it is there.
	Delete(ctx context.Context, key string) error
}

// Unfinished objects lie in TempFolder and end in TempSuffix. One that is old was abandoned.
const (
	TempFolder = "tmp/"
	TempSuffix = ".usher-tmp"
)

// TempKey returns a new key for an unfinished object.
func TempKey() string { return TempFolder + rand.Text() + TempSuffix }

// Content is the bytes of an open object.
type Content interface {
	io.ReadCloser
	io.ReaderAt
}

// Object is an open object.
type Object struct {
	Content
	Size int64
}

// Info describes an object.
type Info struct {
	Key      string
	Size     int64
	Modified time.Time
}

// Open returns the bucket at a path, a file:// URL or an s3:// URL. It reads and creates nothing.
func Open(location string) (Bucket, error) {
	if IsS3(location) {
		return openS3(location)
	}
	path, err := LocalPath(location)
	return Dir(path), err
}

// IsS3 reports whether a location is an s3:// URL.
func IsS3(location string) bool { return strings.HasPrefix(location, s3Scheme) }

// LocalPath returns the path that a plain path or a file:// URL names.
func LocalPath(location string) (string, error) {
	if location != "" && !strings.Contains(location, "://") {
		return location, nil
	}
	u, err := url.Parse(location)
	if err != nil || u.Scheme != "file" || u.Host != "" && u.Host != "localhost" || u.Path == "" {
		if scheme, _, isURL := strings.Cut(location, "://"); isURL {
			location = scheme + "://…" // the rest may hold a password
		}
		return "", fmt.Errorf("%q is not a path, a file:///absolute/path or an s3://bucket/prefix", location)
	}
	return u.Path, nil
}
