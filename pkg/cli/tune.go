package cli

import (
	"context"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/usher-rec/usher/pkg/evaluate"
	"github.com/usher-rec/usher/pkg/evaluate/report"
)

type tuneCommand struct {
	trialFlags
	topFlags
	Grid   []string        `group:"Search" required:"" sep:"none" placeholder:"MODEL.OPTION=VALUES" help:"Values to try: 8,16,32, or 64,32|32,16 if they hold commas, or the range 0.01..0.5 with --trials. Repeatable."`
	Trials uint16          `group:"Search" placeholder:"N" help:"Try N random points. The default is the whole grid."`
	Target string          `group:"Search" placeholder:"MODEL" help:"The model to score. The default is the one in the grid."`
	Metric evaluate.Metric `group:"Search" placeholder:"NAME" help:"What to aim at: ${search_metrics}. The default is rmse or ndcg, by the model's kind."`
	Output string          `group:"Search" short:"o" default:"tuned.yaml" env:"USHER_TUNE_OUTPUT" placeholder:"FILE" help:"The config file to write, for train --config (${default})."`
}

// tunedConfig is the part of train's flags that a search's result depends on.
type tunedConfig struct {
	Models []string          `yaml:"models,omitempty,flow"`
	Preset string            `yaml:"preset"`
	Seed   uint64            `yaml:"seed"`
	Memory string            `yaml:"memory"`
	Set    map[string]string `yaml:"set,omitempty"`
}

// Run searches, writes the best options, and shows the trials.
func (c *tuneCommand) Run(ctx context.Context, console *Console) error {
	splitter, setup, err := c.prepare(console, 0, c.Output)
	if err != nil {
		return err
	}
	setup.Top = c.Top
	grid, err := evaluate.ParseGrid(c.Grid)
	if err != nil {
		return usageError(fmt.Errorf("--grid: %w", err))
	}
	search, err := evaluate.NewSearch(c.Target, c.Metric, grid, int(c.Trials), setup.Train)
	if err != nil {
		return usageError(err)
	}
	if c.Output == "" {
		return usageError(errors.New("--output needs the name of a file"))
	}
	if err := c.checkWritable(c.Output, string(c.Config)); err != nil {
		return err
	}
	data, err := c.load(ctx, console)
	if err != nil {
		return err
	}
	tuned, err := search.Run(ctx, data, splitter, setup)
	if err != nil {
		return blameOptions(err)
	}
	best := tuned.Options(setup.Train)
	config, err := yaml.Marshal(tunedConfig{best.Models, c.Preset, best.Seed, c.Memory, best.Set})
	if err != nil {
		return err
	}
	header := fmt.Sprintf("# For usher train --config: the best %s of %s in %d trials.\n", tuned.Metric, tuned.Model, len(tuned.Trials))
	written := writeWhole(c.Output, append([]byte(header), config...))
	if written == nil {
		fmt.Fprintf(console.Err, "Wrote %s.\n", c.Output)
	}
	return errors.Join(written, c.show(console, report.Tuning(tuned)))
}
