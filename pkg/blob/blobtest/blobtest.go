// Package blobtest runs a test on each kind of bucket.
package blobtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/usher-rec/usher/internal/testenv"
)

// Each runs a test on a directory and on S3. Every call of fresh gives the location of a new, empty bucket.
func Each(t *testing.T, test func(t *testing.T, fresh func() string)) {
	t.Helper()
	t.Run("directory", func(t *testing.T) {
		test(t, func() string { return filepath.Join(t.TempDir(), "store") })
	})
	t.Run("s3", func(t *testing.T) {
		bucket := S3(t)
		test(t, func() string { return bucket + "/" + rand.Text() })
	})
}

// S3 makes a bucket on the server at USHER_TEST_S3, points the AWS variables at that server, and
// returns the bucket's URL.
func S3(t *testing.T) string {
	t.Helper()
	address := testenv.Setting(t, "USHER_TEST_S3")
	keys := credentials.NewStaticV4(testenv.Setting(t, "AWS_ACCESS_KEY_ID"), testenv.Setting(t, "AWS_SECRET_ACCESS_KEY"), "")
	t.Setenv("AWS_ENDPOINT_URL_S3", address)
	t.Setenv("AWS_REGION", "us-east-1")
	endpoint, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	client, err := minio.New(endpoint.Host, &minio.Options{Creds: keys, Secure: endpoint.Scheme == "https"})
	if err != nil {
		t.Fatal(err)
	}
	name := "usher-test-" + strings.ToLower(rand.Text())
	if err := client.MakeBucket(t.Context(), name, minio.MakeBucketOptions{}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := client.RemoveBucketWithOptions(context.Background(), name, minio.RemoveBucketOptions{ForceDelete: true}); err != nil {
			t.Log("leaving the bucket behind:", err)
		}
	})
	return "s3://" + name
}
