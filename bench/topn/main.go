// Command topn times the engine's exact top-10 over random factors, one query at a time, and prints
// JSON Lines in the form of yardstick/topn.py.
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
	"github.com/usher-rec/usher/pkg/snapshot"
)

const (
	factors = 64
	queries = 200
)

func main() {
	for _, items := range []int{4_000, 100_000, 1_000_000} {
		e, err := engine.New(randomSnapshot(items))
		if err != nil {
			log.Fatal(err)
		}
		e.Warm()
		start := time.Now()
		for user := range queries {
			request := engine.ListRequest{Subject: engine.Subject{UserID: strconv.Itoa(user)}, Count: 10}
			if _, err := e.Recommend(context.Background(), request); err != nil {
				log.Fatal(err)
			}
		}
		fmt.Printf("{\"items\": %d, \"single_us\": %.1f}\n", items, time.Since(start).Seconds()*1e6/queries)
	}
}

func randomSnapshot(items int) *snapshot.Snapshot {
	var b dataset.Builder
	for item := range items {
		b.AddEvent("someone else", strconv.Itoa(item), 1, dataset.NoTime)
	}
	for user := range queries {
		b.AddEvent(strconv.Itoa(user), strconv.Itoa(user), 1, dataset.NoTime)
	}
	data, _ := b.Build(nil)
	random := rand.New(rand.NewPCG(1, 2))
	snap := &snapshot.Snapshot{Data: data, Models: map[string]model.Model{}}
	snap.Manifest.Defaults = snapshot.Defaults{Recommend: "random", Visitor: model.Popular}
	for name, rank := range map[string]int{"random": factors, model.Popular: 0} {
		f := &form.Factors{
			Users: linalg.NewDense(data.Users.Len(), rank), Items: linalg.NewDense(items, rank), ItemBias: make([]float32, items),
		}
		for _, table := range [][]float32{f.Users.Data, f.Items.Data} {
			for i := range table {
				table[i] = float32(random.NormFloat64())
			}
		}
		snap.Models[name] = f
		snap.Manifest.Models = append(snap.Manifest.Models, snapshot.ModelInfo{Name: name, Kind: model.Ranking, FoldsIn: true})
	}
	return snap
}
