package similar_test

import (
	"testing"

	"github.com/usher-rec/usher/pkg/model/modeltest"
)

func TestContracts(t *testing.T) { modeltest.Run(t, "similar", nil) }
