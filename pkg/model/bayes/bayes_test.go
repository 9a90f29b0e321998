package bayes_test

import (
	"testing"

	"github.com/usher-rec/usher/pkg/model/bayes"
	"github.com/usher-rec/usher/pkg/model/modeltest"
)

func TestContracts(t *testing.T) {
	modeltest.Run(t, bayes.Name, map[string]string{"bayes.sweeps": "12"})
}
