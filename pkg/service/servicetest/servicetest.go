// Package servicetest makes small snapshots for tests of the API.
package servicetest

import (
	"fmt"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/train"
)

// The size of Snapshot's data. Users are u1, u2, … and items are i1, i2, ….
const (
	Users   = 60
	Items   = 90
	Ratings = 1200
)

// Snapshot trains on generated ratings of 1 to 5. Each seed gives other ratings, and another id.
func Snapshot(t testing.TB, seed uint64) *snapshot.Snapshot {
	t.Helper()
	snap := Train(t, dataset.Synthetic{Users: Users, Items: Items, Ratings: Ratings, Seed: seed}.Build(), "ease")
	snap.Manifest.ID = fmt.Sprint("seed-", seed)
	return snap
}

// Train fits the named models, and the fallbacks.
func Train(t testing.TB, data *dataset.Dataset, models ...string) *snapshot.Snapshot {
	t.Helper()
	options := train.DefaultOptions()
	options.Models = models
	plan, err := train.NewPlan(data, options)
	if err != nil {
		t.Fatal(err)
	}
	snap, err := plan.Train(t.Context(), train.Hooks{})
	if err != nil {
		t.Fatal(err)
	}
	return snap
}

// AddModel adds a rating model that cannot fold in. Each time that it scores, it calls rate and gives
// that rating to every item.
func AddModel(snap *snapshot.Snapshot, name string, rate func() float32) {
	snap.Models[name] = scripted(rate)
	snap.Manifest.Models = append(snap.Manifest.Models, snapshot.ModelInfo{Name: name, Kind: model.Rating})
}

type scripted func() float32

func (s scripted) For(model.Query, *model.Scratch) model.Scorer { return s }
func (s scripted) Encode() (string, model.Arrays)               { panic("a scripted model cannot be stored") }

func (s scripted) Score(_ []int32, out []float32) {
	rating := s()
	for i := range out {
		out[i] = rating
	}
}
