// Package engine answers Predict, Recommend and SimilarItems from one snapshot. The server, the
// command line, validation and evaluation all ask it, so the figure in a report is the figure served.
// Unknown ids, fallbacks, filters, clipping, ties and top-N are its job, never a model's.
package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/bits-and-blooms/bitset"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// Engine is immutable and safe for concurrent use.
type Engine struct {
	snapshot *snapshot.Snapshot
	data     *dataset.Dataset
	models   []*served

	// Each of these may be nil: without ratings, or, for similar, during validation.
	predictor, baseline, similar *served
	recommender, visitor         *served

	listed, rated, used *bitset.BitSet  // items that may be listed, have ratings, have any rows
	groups              *dataset.Matrix // groups × items; nil without groups
	tags                *tagIndex       // nil without an items file

	itemAverages []float32 // baseline's rating of each fitted item by an unknown user
	mean         float32
	popularity   []float32 // every item's score for a user with a history, and
	trend        []float32 // for one without

	workspaces *sync.Pool
}

// served is a model with its description.
type served struct {
	model.Model
	snapshot.ModelInfo
}

// New indexes a snapshot for answering.
func New(snap *snapshot.Snapshot) (*Engine, error) {
	data, defaults := snap.Data, snap.Manifest.Defaults
	e := &Engine{snapshot: snap, data: data, workspaces: &sync.Pool{New: func() any { return new(workspace) }}}
	for _, info := range snap.Manifest.Models {
		if snap.Models[info.Name] == nil {
			return nil, fmt.Errorf("the snapshot lists model %q but does not hold it", info.Name)
		}
		e.models = append(e.models, &served{snap.Models[info.Name], info})
	}
	required := []string{model.Popular, defaults.Recommend, defaults.Visitor}
	if defaults.Predict != "" {
		required = append(required, model.Baseline, defaults.Predict)
		e.predictor, e.baseline = e.find(defaults.Predict), e.find(model.Baseline)
	}
	for _, name := range required {
		if m := e.find(name); m == nil || !m.FoldsIn {
			return nil, fmt.Errorf("the snapshot lacks a model %q that folds in", name)
		}
	}
	e.recommender, e.visitor, e.similar = e.find(defaults.Recommend), e.find(defaults.Visitor), e.find(model.Similar)

	raters := data.Ratings.ColumnCounts()
	e.indexItems(raters)
	e.popularity, e.trend = e.scoresForNobody(e.find(model.Popular)), e.scoresForNobody(e.visitor)
	if e.baseline != nil {
		mean, _ := data.Moments()
		e.mean, e.itemAverages = float32(mean), e.scoresForNobody(e.baseline)
	}
	if data.Catalog != nil {
		e.tags = e.indexTags(raters)
	}
	return e, nil
}

// With returns an engine that also answers with one more model, fitted on the same data.
func (e *Engine) With(info snapshot.ModelInfo, m model.Model) *Engine {
	out := *e
	out.models = append([]*served{{m, info}}, e.models...)
	return &out
}

// Snapshot returns what the engine answers from.
func (e *Engine) Snapshot() *snapshot.Snapshot { return e.snapshot }

// Warm makes the default models build whatever they build on first use, so that no caller waits for it.
func (e *Engine) Warm() {
	for user := range int32(min(e.data.Users.Len(), 8)) {
		// The defaults exist and the request is well formed, so there is no error to handle.
		_, _ = e.Recommend(context.Background(), ListRequest{Subject: Subject{UserID: e.data.Users.At(user)}, Count: 10})
	}
}

// TrainedOn reports whether the snapshot holds the user's rating of the item.
func (e *Engine) TrainedOn(userID, itemID string) bool {
	user := e.data.Users.Index(userID)
	if user < 0 {
		return false
	}
	_, found := e.data.Ratings.Row(int(user)).Find(e.data.Items.Index(itemID))
	return found
}

func (e *Engine) find(name string) *served {
	for _, m := range e.models {
		if m.Name == name {
			return m
		}
	}
	return nil
}

// choose returns the model that a request names, which must be of one of the kinds.
func (e *Engine) choose(name string, otherwise *served, kinds ...model.Kind) (*served, error) {
	if name == "" {
		return otherwise, nil
	}
	m := e.find(name)
	if m != nil && slices.Contains(kinds, m.Kind) {
		return m, nil
	}
	var valid []string
	for _, other := range e.models {
		if slices.Contains(kinds, other.Kind) {
			valid = append(valid, other.Name)
		}
	}
	problem := fmt.Sprintf("the snapshot has no model %q", name)
	if m != nil {
		problem = fmt.Sprintf("%q is a %s model, which cannot answer this call", name, m.Kind)
	} else if reason, leftOut := e.snapshot.Manifest.LeftOut[name]; leftOut {
		problem += " (it was left out: " + reason + ")"
	}
	return nil, &RequestError{"model", problem + "; choose from " + strings.Join(valid, ", ")}
}

func (e *Engine) indexItems(raters []int32) {
	items := uint(e.data.Items.Len())
	e.listed, e.rated = bitset.New(items).SetAll(), bitset.New(items)
	for item, count := range raters {
		e.rated.SetTo(uint(item), count > 0)
	}
	e.used = e.rated.Clone()
	setAll(e.used, e.data.Events.Index)
	catalog := e.data.Catalog
	if catalog == nil {
		return
	}
	for item, listed := range catalog.Listed {
		e.listed.SetTo(uint(item), listed)
	}
	if catalog.Groups != nil {
		byItem := &dataset.Matrix{Cols: int(items), Starts: []int64{0}}
		for _, group := range catalog.Groups {
			if group >= 0 {
				byItem.Index = append(byItem.Index, group)
			}
			byItem.Starts = append(byItem.Starts, int64(byItem.Len()))
		}
		e.groups = byItem.Transpose()
	}
}

// scoresForNobody scores every item for a user with no history. Items that the model has no opinion
// of, or never met, tie with its worst.
func (e *Engine) scoresForNobody(m *served) []float32 {
	scores := make([]float32, e.data.Items.Len())
	m.For(model.Query{User: -1, Changed: true}, new(model.Scratch)).Score(nil, scores[:e.data.FittedItems()])
	var worst float32
	for _, score := range scores {
		if score < worst {
			worst = score
		}
	}
	for item, score := range scores {
		if item >= e.data.FittedItems() || !finite(score) {
			scores[item] = worst
		}
	}
	return scores
}

func (e *Engine) title(item int32) string {
	if e.data.Catalog == nil {
		return ""
	}
	return e.data.Catalog.Titles.At(item)
}

// workspace is one request's memory.
type workspace struct {
	model.Scratch
	eligible, candidates, tagged, exact bitset.BitSet
	best                                leaders
}

func (e *Engine) takeWorkspace() *workspace { return e.workspaces.Get().(*workspace) }

func (e *Engine) release(w *workspace) {
	w.Reset()
	e.workspaces.Put(w)
}

// finite is false for NaN and the infinities alone.
func finite(x float32) bool { return x-x == 0 }

func has(set *bitset.BitSet, item int32) bool { return item >= 0 && set.Test(uint(item)) }

func setAll(set *bitset.BitSet, items []int32) {
	for _, item := range items {
		set.Set(uint(item))
	}
}
