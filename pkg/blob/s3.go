package blob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const s3Scheme = "s3://"

// s3Tries is how often the client sends one request. Its default keeps a user waiting too long for
// the news that an endpoint is down.
const s3Tries = 4

// s3Silence is how long a connection may pass no bytes before it counts as hung.
const s3Silence = 20 * time.Second

type s3Bucket struct {
	client       *minio.Client
	name, prefix string
	partBytes    int64 // a larger object is sent in parts; S3 takes at most 5 GiB at once
}

// openS3 returns the bucket whose keys lie below a URL's path.
func openS3(location string) (*s3Bucket, error) {
	bucket, path, err := connect(location)
	if err != nil {
		return nil, err
	}
	if path = strings.Trim(path, "/"); path != "" {
		bucket.prefix = path + "/"
	}
	return bucket, nil
}

// connect returns a URL's whole bucket and its path, which is taken as written, as the AWS CLI does.
// The endpoint, region and credentials come from the variables and files that AWS's own tools read.
func connect(location string) (*s3Bucket, string, error) {
	name, path, _ := strings.Cut(strings.TrimPrefix(location, s3Scheme), "/")
	if name == "" || strings.ContainsAny(name, "@:?") {
		return nil, "", errors.New("an S3 URL is s3://bucket/path; set AWS_ENDPOINT_URL and AWS_ACCESS_KEY_ID for the rest")
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, "", errors.New("the S3 endpoint in AWS_ENDPOINT_URL must be http://host[:port] or https://host[:port]")
	}
	transport, err := newTransport(endpoint.Scheme == "https", s3Silence)
	if err != nil {
		return nil, "", err
	}
	sources := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}, &credentials.IAM{}}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: credentials.NewChainCredentials(sources), Secure: endpoint.Scheme == "https",
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")), MaxRetries: s3Tries, Transport: transport,
	})
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", location, err)
	}
	return &s3Bucket{client: client, name: name, partBytes: 1 << 30}, path, nil
}

// OpenObject opens the object at an s3:// URL, or returns fs.ErrNotExist.
func OpenObject(ctx context.Context, location string) (*Object, error) {
	bucket, key, err := connect(location)
	if err != nil {
		return nil, err
	}
	return bucket.Open(ctx, key)
}

// ListObjects lists the objects below the folder at an s3:// URL. Each key is a whole URL.
func ListObjects(ctx context.Context, location string) ([]Info, error) {
	bucket, err := openS3(location)
	if err != nil {
		return nil, err
	}
	infos, err := bucket.List(ctx, "", "")
	for i := range infos {
		infos[i].Key = bucket.url(infos[i].Key)
	}
	return infos, err
}

func (b *s3Bucket) url(key string) string { return s3Scheme + b.name + "/" + b.prefix + key }

func (b *s3Bucket) Create(ctx context.Context, key string, body io.Reader, size int64) error {
	ifAbsent := minio.PutObjectOptions{DisableMultipart: true}
	ifAbsent.SetMatchETagExcept("*")
	if size > b.partBytes {
		return b.explain("create", key, b.createInParts(ctx, b.prefix+key, body, size, ifAbsent))
	}
	_, err := b.client.PutObject(ctx, b.name, b.prefix+key, body, size, ifAbsent)
	return b.explain("create", key, err)
}

// createInParts is here because the client's own upload in parts drops the condition from its last
// request, which is the one that must carry it.
func (b *s3Bucket) createInParts(ctx context.Context, key string, body io.Reader, size int64, ifAbsent minio.PutObjectOptions) (err error) {
	core := minio.Core{Client: b.client}
	upload, err := core.NewMultipartUpload(ctx, b.name, key, minio.PutObjectOptions{})
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = core.AbortMultipartUpload(ctx, b.name, key, upload) // else the bucket's lifecycle rule clears it
		}
	}()
	var parts []minio.CompletePart
	for left := size; left > 0; left -= b.partBytes {
		n := min(left, b.partBytes)
		piece := io.LimitReader(body, n)
		part, err := core.PutObjectPart(ctx, b.name, key, upload, len(parts)+1, piece, n, minio.PutObjectPartOptions{})
		if err != nil {
			return err
		}
		parts = append(parts, minio.CompletePart{PartNumber: part.PartNumber, ETag: part.ETag})
	}
	_, err = core.CompleteMultipartUpload(ctx, b.name, key, upload, parts, ifAbsent)
	return err
}

func (b *s3Bucket) Open(ctx context.Context, key string) (*Object, error) {
	object, err := b.client.GetObject(ctx, b.name, b.prefix+key, minio.GetObjectOptions{})
	if err != nil {
		return nil, b.explain("open", key, err)
	}
	info, err := object.Stat()
	if err != nil {
		_ = object.Close() // it would repeat the error
		return nil, b.explain("open", key, err)
	}
	return &Object{Content: object, Size: info.Size}, nil
}

func (b *s3Bucket) List(ctx context.Context, folder, after string) ([]Info, error) {
	options := minio.ListObjectsOptions{Prefix: b.prefix + folder, Recursive: true}
	if after != "" {
		options.StartAfter = b.prefix + after
	}
	var infos []Info
	for object := range b.client.ListObjectsIter(ctx, b.name, options) {
		if object.Err != nil {
			return nil, b.explain("list", folder, object.Err)
		}
		if !strings.HasSuffix(object.Key, "/") { // consoles mark a folder with an empty object
			infos = append(infos, Info{strings.TrimPrefix(object.Key, b.prefix), object.Size, object.LastModified})
		}
	}
	return infos, ctx.Err() // the listing ends silently when ctx does
}

func (b *s3Bucket) Delete(ctx context.Context, key string) error {
	return b.explain("delete", key, b.client.RemoveObject(ctx, b.name, b.prefix+key, minio.RemoveObjectOptions{}))
}

// explain names the object in an error, and turns S3's codes into those of the contract.
func (b *s3Bucket) explain(operation, key string, err error) error {
	if err == nil {
		return nil
	}
	switch minio.ToErrorResponse(err).Code {
	case minio.NoSuchKey:
		err = fs.ErrNotExist
	case minio.PreconditionFailed:
		err = fs.ErrExist
	}
	return &fs.PathError{Op: operation, Path: b.url(key), Err: err}
}
