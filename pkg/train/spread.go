package train

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/store"
)

// Spread is one process's place in a run that several share through a store.
type Spread struct {
	Store        *store.Store
	Run          string
	Index, Count uint64 // the index is from 0
}

// maxRunID leaves room for what the snapshot's id adds.
const maxRunID = 100

// Check reports whether the run's id can name its parts and its snapshot.
func (s Spread) Check() error {
	if len(s.Run) > maxRunID {
		return fmt.Errorf("a run id has at most %d characters", maxRunID)
	}
	return store.CheckRun(s.Run)
}

// storedPart is the header of a part's file.
type storedPart struct {
	Fingerprint string     `json:"fingerprint"`
	Recipe      string     `json:"recipe"`
	Part        partHeader `json:"part,omitzero"`
	Form        string     `json:"form,omitempty"`
}

// planPart is a part with no model. The first process to arrive writes it, so that one with other
// data or options is refused before it fits anything.
const planPart = "plan"

// shared lists the models that build on nothing but the fallbacks, which every process fits for
// itself. The others are fitted by the process that assembles.
func (p *Plan) shared() []Planned {
	return slices.DeleteFunc(slices.Clone(p.Models), func(m Planned) bool {
		return fallback(m.Info.Name) || slices.ContainsFunc(m.Info.Members, func(name string) bool { return !fallback(name) })
	})
}

// TrainShare fits and stores this process's share of the models. If every part is then present it
// assembles the snapshot; otherwise it returns the names of those missing. It may be killed and run
// again, or run twice at once: a stored part is never replaced, and the snapshot's id follows from the run.
func (p *Plan) TrainShare(ctx context.Context, spread Spread, hooks Hooks) (snap *snapshot.Snapshot, missing []string, err error) {
	if err := p.putPart(ctx, spread, planPart, storedPart{}, nil); err != nil {
		return nil, nil, err
	}
	if _, _, err := p.getPart(ctx, spread, planPart); err != nil {
		return nil, nil, err
	}
	r, err := p.Start(ctx, hooks)
	if err != nil {
		return nil, nil, err
	}
	if err := r.fitShare(ctx, spread); err != nil {
		return nil, nil, err
	}
	present, err := spread.Store.Parts(ctx, spread.Run)
	if err != nil {
		return nil, nil, err
	}
	for _, m := range p.shared() {
		if !slices.Contains(present, m.Info.Name) {
			missing = append(missing, m.Info.Name)
		}
	}
	if len(missing) > 0 {
		return nil, missing, nil
	}
	for _, m := range p.shared() {
		if err := r.loadPart(ctx, spread, m); err != nil {
			return nil, nil, err
		}
	}
	if snap, err = r.Finish(ctx); err != nil {
		return nil, nil, err
	}
	sum := sha256.Sum256([]byte(p.Summary.Fingerprint + p.Recipe))
	snap.Manifest.ID = fmt.Sprintf("%s-%x", spread.Run, sum[:4])
	return snap, nil, nil
}

func (r *Run) fitShare(ctx context.Context, spread Spread) error {
	present, err := spread.Store.Parts(ctx, spread.Run)
	if err != nil {
		return err
	}
	for i, m := range r.plan.shared() {
		name := m.Info.Name
		if uint64(i)%spread.Count != spread.Index || slices.Contains(present, name) {
			continue
		}
		if err := r.fitModel(ctx, m); err != nil {
			return err
		}
		header, arrays := storedPart{Part: r.parts[name].partHeader}, model.Arrays{}
		for _, stage := range r.plan.keptStages(name) {
			var own model.Arrays
			header.Form, own = (*r.parts[name].at(stage)).Encode()
			for key, array := range own {
				arrays[string(stage)+"/"+key] = array
			}
		}
		if err := r.plan.putPart(ctx, spread, name, header, arrays); err != nil {
			return err
		}
		delete(r.parts, name) // whoever assembles reads the stored part, which may be a twin's
	}
	return nil
}

func (r *Run) loadPart(ctx context.Context, spread Spread, m Planned) error {
	name := m.Info.Name
	header, arrays, err := r.plan.getPart(ctx, spread, name)
	if err != nil {
		return err
	}
	loaded := &part{partHeader: header.Part}
	for _, stage := range r.plan.keptStages(name) {
		own := model.Arrays{}
		for key, array := range arrays {
			if key, ok := strings.CutPrefix(key, string(stage)+"/"); ok {
				own[key] = array
			}
		}
		data, members := r.inputs(m.Info, stage)
		if *loaded.at(stage), err = form.Decode(header.Form, own, data, members); err != nil {
			return fmt.Errorf("part %s of run %s: %w", name, spread.Run, err)
		}
	}
	r.parts[name] = loaded
	return nil
}

func (p *Plan) putPart(ctx context.Context, spread Spread, name string, header storedPart, arrays model.Arrays) error {
	header.Fingerprint, header.Recipe = p.Summary.Fingerprint, p.Recipe
	file, err := snapshot.EncodeArrays(header, arrays)
	if err != nil {
		return err
	}
	return spread.Store.PutPart(ctx, spread.Run, name, file)
}

func (p *Plan) getPart(ctx context.Context, spread Spread, name string) (storedPart, model.Arrays, error) {
	object, err := spread.Store.OpenPart(ctx, spread.Run, name)
	if err != nil {
		return storedPart{}, nil, err
	}
	header, arrays, err := snapshot.ReadArrays[storedPart](object, object.Size)
	switch err = errors.Join(err, object.Close()); {
	case err != nil:
		err = fmt.Errorf("part %s of run %s: %w", name, spread.Run, err)
	case header.Fingerprint != p.Summary.Fingerprint:
		err = fmt.Errorf("run %s was started on different data: give every process the same input, under a new run id", spread.Run)
	case header.Recipe != p.Recipe:
		err = fmt.Errorf("run %s was started with different options or another version: use a new run id", spread.Run)
	}
	return header, arrays, err
}
