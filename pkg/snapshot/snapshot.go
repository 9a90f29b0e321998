// Package snapshot holds a fitted set of models with the data that serving needs, and its file format.
package snapshot

import (
	"encoding/json"
	"time"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// Snapshot is all that a server needs. It is immutable.
type Snapshot struct {
	Manifest Manifest
	Data     *dataset.Dataset
	Models   map[string]model.Model
}

// Manifest describes a snapshot.
type Manifest struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	// Recipe is a hash of the program's version, the models, their options and the seed. The same
	// recipe on data with the same fingerprint gives the same answers.
	Recipe   string      `json:"recipe"`
	Seed     uint64      `json:"seed"`
	Data     DataSummary `json:"data"`
	Defaults Defaults    `json:"defaults"`
	// Models lists each model after those that it builds on.
	Models []ModelInfo `json:"models"`
	// LeftOut gives the reason for each model that was not fitted.
	LeftOut map[string]string `json:"left_out,omitempty"`
}

// DataSummary describes the rows that a snapshot was trained on.
type DataSummary struct {
	Fingerprint string        `json:"fingerprint"`
	Users       int           `json:"users"`
	Items       int           `json:"items"`
	ListedItems int           `json:"listed_items"`
	Tags        int           `json:"tags"`
	Ratings     int           `json:"ratings"`
	Events      int           `json:"events"`
	HasItems    bool          `json:"has_items_file"`
	Scale       dataset.Scale `json:"scale"`
	Relevant    float32       `json:"relevant"`
	Mean        float64       `json:"mean"`
	Deviation   float64       `json:"deviation"`
	Newest      time.Time     `json:"newest,omitzero"` // zero without timestamps
}

// Defaults names the models that answer when a request names none.
type Defaults struct {
	Predict   string `json:"predict,omitempty"` // empty without ratings
	Recommend string `json:"recommend"`
	Visitor   string `json:"visitor"` // lists for a user with no history
}

// ModelInfo describes one model of a snapshot.
type ModelInfo struct {
	Name    string          `json:"name"`
	Kind    model.Kind      `json:"kind"`
	FoldsIn bool            `json:"folds_in"`
	Members []string        `json:"members,omitempty"` // the models that it builds on
	Options json.RawMessage `json:"options,omitempty"`
	Choices model.Choices   `json:"choices,omitempty"`
	Seconds float64         `json:"seconds"`
	Figures Figures         `json:"figures"`
}

// Figures are a model's results on rows that played no part in fitting or choosing anything. A figure
// that does not apply, or had no rows, has a Count of 0.
type Figures struct {
	RMSE Estimate `json:"rmse,omitzero"`
	MAE  Estimate `json:"mae,omitzero"`
	NDCG Estimate `json:"ndcg,omitzero"`
	// RMSEGain is baseline's RMSE less this model's, and NDCGGain is this model's NDCG@10 less
	// popular's. Both are paired, on the same rows.
	RMSEGain Estimate `json:"rmse_gain,omitzero"`
	NDCGGain Estimate `json:"ndcg_gain,omitzero"`
}

// Estimate is a figure with its standard error, from Count ratings or users.
type Estimate struct {
	Value  float64 `json:"value"`
	StdErr float64 `json:"stderr"`
	Count  int     `json:"count"`
}

// Model returns the description of the named model.
func (m *Manifest) Model(name string) (ModelInfo, bool) {
	for _, info := range m.Models {
		if info.Name == name {
			return info, true
		}
	}
	return ModelInfo{}, false
}
