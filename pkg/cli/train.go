package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/usher-rec/usher/pkg/blob"
	"github.com/usher-rec/usher/pkg/model/form"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/train"
)

type trainCommand struct {
	inputFlags
	modelFlags
	publishFlags
	reportFlags
	Config configFlag `placeholder:"FILE" help:"A YAML file of these flags, as tune writes."`
	DryRun bool       `help:"Print what was read and what would be fitted, and stop."`

	RunID string `name:"run" group:"Spread over processes" placeholder:"ID" help:"A new name for this run, the same in every process."`
	Shard shard  `group:"Spread over processes" placeholder:"I/N" help:"Fit share I of the models, from 0 to N-1. Whichever process finds all the parts publishes."`
}

// trainingGCPercent keeps the peak near the live heap. That heap is a few large arrays without
// pointers, so collecting it often costs little.
const trainingGCPercent = 25

// Run reads, plans, fits and publishes.
func (c *trainCommand) Run(ctx context.Context, console *Console) error {
	options, err := c.options()
	if err != nil {
		return err
	}
	spread, err := c.checkDestination()
	if err != nil {
		return err
	}
	debug.SetGCPercent(trainingGCPercent)
	data, err := c.load(ctx, console)
	if err != nil {
		return err
	}
	plan, err := train.NewPlan(data, options)
	if err != nil {
		return blameOptions(err)
	}
	describePlan(console.Err, plan)
	if c.DryRun {
		return c.listPlan(console, plan)
	}
	if same, err := c.unchanged(ctx, console, plan.Summary.Fingerprint, plan.Recipe); same || err != nil {
		return err
	}
	snap, err := fit(ctx, console, plan, spread)
	if snap == nil {
		return err
	}
	// A failure to show the figures must not cost the snapshot.
	shown := c.listFigures(console, &snap.Manifest)
	if c.Report != "" {
		shown = errors.Join(shown, writeTrainReport(c.Report, snap))
	}
	return errors.Join(c.publish(ctx, console, snap), shown)
}

// checkDestination fails early if the results have nowhere to go. It returns this process's place in
// a spread run, or nil.
func (c *trainCommand) checkDestination() (*train.Spread, error) {
	if c.DryRun {
		return nil, nil
	}
	if err := c.checkWritable(c.Report, c.Output, string(c.Config)); err != nil {
		return nil, err
	}
	if err := c.checkWritable(c.Output, string(c.Config)); err != nil && !blob.IsS3(c.Output) {
		return nil, err
	}
	to, err := c.open()
	switch {
	case err != nil || c.RunID == "" && c.Shard.count == 0:
		return nil, err
	case c.RunID == "" || c.Shard.count == 0 || to == nil:
		return nil, usageError(errors.New("--run and --shard go together, and with --store"))
	}
	spread := &train.Spread{Store: to, Run: c.RunID, Index: c.Shard.index, Count: c.Shard.count}
	if err := spread.Check(); err != nil {
		return nil, usageError(err)
	}
	return spread, nil
}

// fit returns no snapshot if it fails, or if other processes have parts still to fit.
func fit(ctx context.Context, console *Console, plan *train.Plan, spread *train.Spread) (*snapshot.Snapshot, error) {
	hooks := newProgress(console).hooks()
	if spread == nil {
		return plan.Train(ctx, hooks)
	}
	snap, missing, err := plan.TrainShare(ctx, *spread, hooks)
	if len(missing) > 0 {
		fmt.Fprintf(console.Err, "This share is stored. Run %s is still missing %s, so another process will publish.\n",
			spread.Run, strings.Join(missing, ", "))
	}
	return snap, err
}

func describePlan(w io.Writer, plan *train.Plan) {
	var names []string
	for _, m := range plan.Models {
		names = append(names, m.Info.Name)
	}
	fmt.Fprintf(w, "Models: %s.\n", strings.Join(names, ", "))
	for _, name := range slices.Sorted(maps.Keys(plan.LeftOut)) {
		fmt.Fprintf(w, "Left out %s: %s.\n", name, plan.LeftOut[name])
	}
	fmt.Fprintf(w, "Holding out %.1f%% of the rows to tune on and %.1f%% to report on, then finishing on all.\n",
		100*plan.HeldOut.Tuning*plan.HeldOut.Users, 100*plan.HeldOut.Report*plan.HeldOut.Users)
}

func (c *trainCommand) listPlan(console *Console, plan *train.Plan) error {
	out := c.openOutput(console.Out, "model", "kind", "options")
	for _, m := range plan.Models {
		var options []string
		for _, option := range train.Describe(m.Trainer) {
			options = append(options, option.Name+"="+option.Value)
		}
		out.row(textCell(m.Info.Name), textCell(string(m.Info.Kind)), textCell(strings.Join(options, " ")))
	}
	return out.flush()
}

func (c *trainCommand) listFigures(console *Console, manifest *snapshot.Manifest) error {
	figure := func(e snapshot.Estimate) cell {
		if e.Count == 0 {
			return cell{}
		}
		return floatCell(e.Value)
	}
	out := c.openOutput(console.Out, "model", "rmse", "mae", "ndcg", "seconds", "chose")
	for _, m := range manifest.Models {
		var choices []string
		for _, name := range slices.Sorted(maps.Keys(m.Choices)) {
			if !strings.HasPrefix(name, form.ShortPrefix) { // they would double the widest cell
				choices = append(choices, fmt.Sprintf("%s=%.3g", name, m.Choices[name]))
			}
		}
		out.row(textCell(m.Name), figure(m.Figures.RMSE), figure(m.Figures.MAE), figure(m.Figures.NDCG),
			floatCell(m.Seconds), textCell(strings.Join(choices, " ")))
	}
	if err := out.flush(); err != nil {
		return err
	}
	defaults := "Recommend uses " + manifest.Defaults.Recommend
	if manifest.Defaults.Predict != "" {
		defaults = "Predict uses " + manifest.Defaults.Predict + ", and " + defaults
	}
	fmt.Fprintf(console.Err, "By default %s: chosen on the tuning rows, among the models that fold in recent ratings.\n", defaults)
	return nil
}
