package form

import (
	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/model"
)

// Confidence turns a history into the weights and targets of implicit feedback.
type Confidence struct{}

func (c *Confidence) add(*linalg.Normal, linalg.Dense, model.Query, *model.Scratch) {}

func (c *Confidence) encode(model.Arrays) {}

func decodeConfidence(*Stored) *Confidence { return nil }
