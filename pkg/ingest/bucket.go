package ingest

import (
	"context"
	"errors"
)

func bucketFiles(_ context.Context, _ string) ([]file, error) {
	return nil, errors.New("s3:// inputs are not supported yet")
}
