// Package train turns a dataset into a snapshot: plan, fit, assemble. The plan fixes the rows and
// the options. Each model is fitted without the held-out rows, making its choices on the tuning rows
// and getting its figures from the reporting rows, and is then finished on all rows.
package train

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/usher-rec/usher/internal/version"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/catalog"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// Plan is everything that is settled before any fitting. It depends on the data and options alone.
type Plan struct {
	Data    *dataset.Dataset
	Summary snapshot.DataSummary
	Seed    uint64
	Recipe  string // see snapshot.Manifest
	// Models lists each model after those that it builds on.
	Models  []Planned
	LeftOut map[string]string
	HeldOut Shares
	judges  int
}

// Planned is a model that will be fitted.
type Planned struct {
	Info    snapshot.ModelInfo // without results
	Trainer model.Trainer
}

// fallback reports whether the engine needs the model before it can answer with any other.
func fallback(name string) bool {
	return name == model.Baseline || name == model.Popular || name == model.Trending
}

// NewPlan decides what to fit.
func NewPlan(data *dataset.Dataset, options Options) (*Plan, error) {
	trainers, err := options.trainers()
	if err != nil {
		return nil, err
	}
	if data.Len() == 0 {
		return nil, errors.New("there are no ratings or events to train on")
	}
	p := &Plan{Data: data, Summary: snapshot.Summarise(data), Seed: options.Seed, LeftOut: map[string]string{}}
	p.HeldOut, p.judges = sharesFor(data), judgesFor(data, options.Fast)
	asked := withNeeds(options.Models)
	for _, spec := range catalog.All() {
		unwanted := len(asked) > 0 && !asked[spec.Name] && !fallback(spec.Name) && spec.Name != model.Similar
		if unwanted {
			continue
		}
		budget := model.Budget{Data: data, Memory: options.Memory, Fast: options.Fast, Asked: asked[spec.Name]}
		err := p.add(spec, trainers[spec.Name], budget)
		if reason, leftOut := errors.AsType[model.LeftOut](err); leftOut {
			p.LeftOut[spec.Name] = string(reason)
		} else if err != nil {
			return nil, optionErrorf("%s: %w", spec.Name, err)
		}
	}
	if len(options.Models) > 0 && !slices.ContainsFunc(options.Models, p.has) {
		return nil, fmt.Errorf("%s cannot be fitted: %s", options.Models[0], p.LeftOut[options.Models[0]])
	}
	p.Recipe = p.recipe()
	return p, nil
}

func withNeeds(names []string) map[string]bool {
	asked := map[string]bool{}
	for _, spec := range slices.Backward(catalog.All()) {
		if asked[spec.Name] || slices.Contains(names, spec.Name) {
			asked[spec.Name] = true
			for _, need := range spec.Needs {
				asked[need] = true
			}
		}
	}
	return asked
}

func (p *Plan) add(spec model.Spec, trainer model.Trainer, budget model.Budget) error {
	if spec.Kind == model.Rating && p.Data.Ratings.Len() == 0 {
		return model.LeftOut("there are no ratings, only events")
	}
	if err := trainer.Plan(budget); err != nil {
		return err
	}
	for _, need := range spec.Needs {
		if !p.has(need) {
			return model.LeftOut("it builds on " + need + ", which is left out")
		}
	}
	options, err := json.Marshal(trainer)
	if err != nil {
		return fmt.Errorf("an option is not a finite number: %w", err)
	}
	members := slices.DeleteFunc(slices.Concat(spec.Needs, spec.Uses), func(name string) bool { return !p.has(name) })
	info := snapshot.ModelInfo{Name: spec.Name, Kind: spec.Kind, FoldsIn: spec.FoldsIn, Members: members, Options: options}
	p.Models = append(p.Models, Planned{info, trainer})
	return nil
}

func (p *Plan) has(name string) bool {
	return slices.ContainsFunc(p.Models, func(m Planned) bool { return m.Info.Name == name })
}

func (p *Plan) recipe() string {
	text := fmt.Appendln(nil, version.String(), p.Seed)
	for _, m := range p.Models {
		text = fmt.Appendln(text, m.Info.Name, string(m.Info.Options))
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}
