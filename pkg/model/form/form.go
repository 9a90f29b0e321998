// Package form holds what is stored and scored. Many trainers end in the same form, so a form's
// scoring, fold-in and encoding are written once.
package form

import (
	"fmt"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// The names under which forms are stored.
const (
	factorsForm        = "factors"
	networkForm        = "network"
	userNeighboursForm = "user-neighbours"
	itemWeightsForm    = "item-weights"
	stackForm          = "stack"
	rankerForm         = "ranker"
	similarityForm     = "similarity"
)

// Stored is a form as read from a file, with the rest of the snapshot that it may lean on.
type Stored struct {
	model.Reader
	Data    *dataset.Dataset
	Members map[string]model.Model // the models that it was fitted on
}

// Decode rebuilds a model, checking every length and index so that no query can make it panic.
func Decode(form string, arrays model.Arrays, data *dataset.Dataset, members map[string]model.Model) (model.Model, error) {
	decode, known := map[string]func(*Stored) model.Model{
		factorsForm:        decodeFactors,
		networkForm:        decodeNetwork,
		userNeighboursForm: decodeUserNeighbours,
		itemWeightsForm:    decodeItemWeights,
		stackForm:          decodeStack,
		rankerForm:         decodeRanker,
		similarityForm:     decodeSimilarity,
	}[form]
	if !known {
		return nil, fmt.Errorf("unknown model form %q", form)
	}
	stored := &Stored{Reader: model.Reader{Arrays: arrays}, Data: data, Members: members}
	m := decode(stored)
	if stored.Err != nil {
		return nil, fmt.Errorf("%s form: %w", form, stored.Err)
	}
	return m, nil
}

// member returns a model that this one builds on, or records that it is missing.
func (s *Stored) member(name string) model.Model {
	m := s.Members[name]
	s.Require(m != nil, name, "the model that it builds on is missing")
	return m
}
