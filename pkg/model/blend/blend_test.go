package blend_test

import (
	"testing"

	"github.com/usher-rec/usher/pkg/model/blend"
	"github.com/usher-rec/usher/pkg/model/modeltest"
)

func TestContracts(t *testing.T) {
	modeltest.Run(t, blend.Name, map[string]string{"bayes.sweeps": "12"})
}
