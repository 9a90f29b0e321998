package svd_test

import (
	"testing"

	"github.com/usher-rec/usher/pkg/model/modeltest"
)

func TestContracts(t *testing.T) {
	t.Run("svd", func(t *testing.T) { modeltest.Run(t, "svd", nil) })
	t.Run("plain svd", func(t *testing.T) {
		modeltest.Run(t, "svd", map[string]string{"svd.fill": "item-median", "svd.shrink": "0"})
	})
	t.Run("puresvd", func(t *testing.T) { modeltest.Run(t, "puresvd", nil) })
}
