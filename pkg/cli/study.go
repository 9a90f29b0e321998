package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/usher-rec/usher/pkg/evaluate"
	"github.com/usher-rec/usher/pkg/evaluate/report"
)

type studyCommand struct {
	Name string `arg:"" optional:"" help:"One of ${studies}. With no name, the studies are described."`
	trialFlags
	Grid        []string `group:"Study" sep:"none" placeholder:"FACTOR=VALUES" help:"Replace a factor's values, or vary another option of the model. Repeatable."`
	MergeGroups bool     `group:"Study" help:"Make one item of those that share a value of --group-column."`
}

// Run runs one study, or lists them all.
func (c *studyCommand) Run(ctx context.Context, console *Console) error {
	if c.Name == "" {
		return c.list(console)
	}
	studies := evaluate.Studies()
	at := slices.IndexFunc(studies, func(s evaluate.Study) bool { return s.Name == c.Name })
	switch {
	case at < 0:
		return usageError(fmt.Errorf("there is no study %q; choose from %s", c.Name, evaluateVars()["studies"]))
	case len(c.Models) > 0:
		return usageError(errors.New("a study chooses its models; to change them use --grid model=NAME,NAME"))
	case c.MergeGroups && c.GroupColumn == "":
		return usageError(errors.New("--merge-groups needs --items and --group-column"))
	case studies[at].SetsShare() && (c.TestShare != nil || c.Folds != nil || c.Split == evaluate.KFold || c.Split == evaluate.LeaveLast):
		return usageError(errors.New("this study varies the training share, so it takes only a random or time split; see --grid train_share="))
	}
	splitter, setup, err := c.prepare(console, studies[at].TestShare)
	if err != nil {
		return err
	}
	grid, err := evaluate.ParseGrid(c.Grid)
	if err != nil {
		return usageError(fmt.Errorf("--grid: %w", err))
	}
	study, err := studies[at].Varying(grid, setup.Train)
	if err != nil {
		return usageError(err)
	}
	data, err := c.load(ctx, console)
	if err != nil {
		return err
	}
	if c.MergeGroups {
		data = evaluate.MergeGroups(data)
	}
	studied, err := study.Run(ctx, data, splitter, setup)
	if err != nil {
		return blameOptions(err)
	}
	return c.show(console, report.Study(studied))
}

func (c *studyCommand) list(console *Console) error {
	out := c.openOutput(console.Out, "study", "about", "grid")
	for _, study := range evaluate.Studies() {
		var factors []string
		for _, factor := range study.Grid {
			factors = append(factors, factor.Name+"="+strings.Join(factor.Values, ","))
		}
		out.row(textCell(study.Name), textCell(study.Title), listCell(factors))
	}
	return out.flush()
}
