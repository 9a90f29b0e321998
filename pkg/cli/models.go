package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/usher-rec/usher/pkg/model/catalog"
	"github.com/usher-rec/usher/pkg/train"
)

// modelFlags say what to fit.
type modelFlags struct {
	Models []string          `group:"Models" placeholder:"NAME" help:"Fit these, with what they need. The default is all that suit the data: ${model_names}."`
	Preset string            `group:"Models" enum:"default,fast" default:"default" help:"default, or fast: a few cheap models."`
	Set    map[string]string `group:"Models" placeholder:"MODEL.OPTION=VALUE" help:"Set a model's option; repeatable. 'usher models' lists them."`
	Seed   uint64            `group:"Models" default:"${seed}" help:"Fixes the held-out rows and every random start."`
	Memory string            `group:"Models" default:"${memory}" placeholder:"SIZE" help:"The memory budget that models size themselves to (${default})."`
}

// trainVars are the defaults that flag tags refer to.
func trainVars() kong.Vars {
	var names []string
	for _, spec := range catalog.All() {
		names = append(names, spec.Name)
	}
	defaults := train.DefaultOptions()
	return kong.Vars{
		"model_names": strings.Join(names, ", "),
		"seed":        strconv.FormatUint(defaults.Seed, 10),
		"memory":      humanize.IBytes(uint64(defaults.Memory)),
	}
}

// options checks the flags, so that a mistake shows before any data is read.
func (f *modelFlags) options() (train.Options, error) {
	memory, err := humanize.ParseBytes(f.Memory)
	if err != nil || memory < 64<<20 || memory > math.MaxInt64 {
		return train.Options{}, usageError(fmt.Errorf("--memory %q is not a size of 64MiB or more, such as 4GiB", f.Memory))
	}
	options := train.Options{Fast: f.Preset == "fast", Set: f.Set, Seed: f.Seed, Memory: int64(memory)}
	for _, name := range f.Models {
		options.Models = append(options.Models, strings.TrimSpace(name))
	}
	return options, blameOptions(options.Check())
}

// blameOptions gives a mistake in the model options the exit code of wrong usage.
func blameOptions(err error) error {
	if _, mistake := errors.AsType[train.OptionError](err); mistake {
		return usageError(err)
	}
	return err
}

type modelsCommand struct {
	outputFlags
}

// Run lists each model, and then its options.
func (c *modelsCommand) Run(console *Console) error {
	out := c.openOutput(console.Out, "name", "default", "about")
	for _, spec := range catalog.All() {
		out.row(textCell(spec.Name), cell{}, textCell(fmt.Sprintf("A %s model: %s.", spec.Kind, spec.Summary)))
		for _, option := range train.Describe(spec.New()) {
			out.row(textCell(spec.Name+"."+option.Name), textCell(option.Value), textCell(option.Help))
		}
	}
	return out.flush()
}
