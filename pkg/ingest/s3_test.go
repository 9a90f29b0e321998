package ingest_test

import (
	"strings"
	"testing"

	"github.com/usher-rec/usher/pkg/blob"
	"github.com/usher-rec/usher/pkg/blob/blobtest"
	"github.com/usher-rec/usher/pkg/ingest"
)

func TestS3(t *testing.T) {
	root := blobtest.S3(t)
	bucket := must(blob.Open(root))
	for key, content := range map[string]string{
		"day/a.csv.gz": gzipped("a,x,1\n"), "day/b.parquet": asParquet(parquetRating{"b", "x", new(float32(2)), 0}),
		"day/_SUCCESS": "done", "day-before/c.csv": "c,x,3\n",
	} {
		must(0, bucket.Create(t.Context(), key, strings.NewReader(content), int64(len(content))))
	}
	for path, want := range map[string]string{
		"/day/a.csv.gz": "a/x=1", "/day": "a/x=1 b/x=2@0", "/day/": "a/x=1 b/x=2@0", "": "a/x=1 b/x=2@0 c/x=3",
	} {
		wantRows(t, "", ingest.Options{Ratings: at(root + path)}, want)
	}
	_, _, err := load(t, "", ingest.Options{Ratings: at(root + "/missing.csv")})
	wantError(t, err, "there are no files at", "missing.csv")
}
