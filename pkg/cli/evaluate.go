package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/usher-rec/usher/pkg/evaluate"
	"github.com/usher-rec/usher/pkg/evaluate/report"
)

// evaluateVars are the defaults that flag tags refer to.
func evaluateVars() kong.Vars {
	var studies, metrics []string
	for _, study := range evaluate.Studies() {
		studies = append(studies, study.Name)
	}
	for _, metric := range evaluate.SearchMetrics() {
		metrics = append(metrics, string(metric))
	}
	defaults := evaluate.DefaultSplitter()
	return kong.Vars{
		"test_share": fmt.Sprint(defaults.TestShare), "folds": strconv.Itoa(defaults.Folds),
		"top":     strconv.Itoa(evaluate.DefaultTop),
		"studies": strings.Join(studies, ", "), "search_metrics": strings.Join(metrics, ", "),
	}
}

// trialFlags are what evaluate, tune and study share.
type trialFlags struct {
	inputFlags
	modelFlags
	reportFlags
	Config configFlag `placeholder:"FILE" help:"A YAML file of these flags."`

	Split       evaluate.Method `group:"Held-out rows" enum:",random,kfold,time,leave-last" default:"" placeholder:"METHOD" help:"random (the default), kfold, time (the newest rows) or leave-last (each user's newest row)."`
	TestShare   *float64        `group:"Held-out rows" placeholder:"SHARE" help:"The share that random and time hold out (${test_share}; a study has its own)."`
	Folds       *int            `group:"Held-out rows" placeholder:"K" help:"Cross-validate over K folds (${folds} with --split kfold)."`
	SampleUsers uint32          `group:"Held-out rows" placeholder:"N" help:"Score only this many of the test users, to save time."`
}

// topFlags say how lists are scored.
type topFlags struct {
	Top int `short:"n" default:"${top}" placeholder:"N" help:"The length of the lists that are scored (${default})."`
}

// Validate is kong's hook.
func (f topFlags) Validate() error {
	if f.Top < 1 || f.Top > evaluate.MaxTop {
		return fmt.Errorf("--top must be from 1 to %d", evaluate.MaxTop)
	}
	return nil
}

// splitter checks the flags that hold rows out. The test share is the default one, unless they say.
func (f *trialFlags) splitter(testShare float64) (evaluate.Splitter, error) {
	s := evaluate.DefaultSplitter()
	if f.Folds != nil {
		s.Method, s.Folds = evaluate.KFold, *f.Folds
	}
	s.Method, s.TestShare, s.Seed = cmp.Or(f.Split, s.Method), cmp.Or(testShare, s.TestShare), f.Seed
	if f.TestShare != nil {
		s.TestShare = *f.TestShare
	}
	s.KeepScale, s.KeepRelevant = f.stated()
	switch {
	case f.Folds != nil && s.Method != evaluate.KFold:
		return s, fmt.Errorf("--folds does not apply to --split %s", s.Method)
	case f.TestShare != nil && (s.Method == evaluate.KFold || s.Method == evaluate.LeaveLast):
		return s, fmt.Errorf("--test-share does not apply to --split %s", s.Method)
	}
	return s, s.Check()
}

// prepare finds the mistakes that show before any data is read. Files are others that the command names.
func (f *trialFlags) prepare(console *Console, testShare float64, files ...string) (evaluate.Splitter, evaluate.Setup, error) {
	splitter, err := f.splitter(testShare)
	if err != nil {
		return splitter, evaluate.Setup{}, usageError(err)
	}
	setup := evaluate.Setup{
		SampleUsers: int(f.SampleUsers), Hooks: newProgress(console).hooks(),
		Announce: func(work string) { fmt.Fprintln(console.Err, work) },
	}
	if setup.Train, err = f.options(); err != nil {
		return splitter, setup, err
	}
	debug.SetGCPercent(trainingGCPercent)
	return splitter, setup, f.checkWritable(f.Report, append(files, string(f.Config))...)
}

type evaluateCommand struct {
	trialFlags
	topFlags
	Test     string `group:"Held-out rows" placeholder:"FILE" help:"Train on all the data, and score this file."`
	Store    string `group:"Held-out rows" placeholder:"URL" env:"USHER_EVALUATE_STORE" help:"Fit nothing: score the snapshot of this store, or this snapshot file, on the rows that it has not seen."`
	Channel  string `group:"Held-out rows" default:"${default_channel}" help:"The channel of --store."`
	NoNewest bool   `group:"Held-out rows" help:"Do not also fit and score the default models on a split by time."`
}

// Run fits or loads models, scores them, and shows the result.
func (c *evaluateCommand) Run(ctx context.Context, console *Console) error {
	splits := c.Split != "" || c.TestShare != nil || c.Folds != nil
	if c.Test != "" && c.Store != "" || splits && c.Test+c.Store != "" {
		return usageError(errors.New("the test rows come from one of --test, --store and a split; give only one"))
	}
	splitter, setup, err := c.prepare(console, 0, c.Test, c.Store)
	if err != nil {
		return err
	}
	setup.Top = c.Top
	var page *report.Page
	switch {
	case c.Store != "":
		page, err = c.scoreSnapshot(ctx, console, setup)
	case c.Test != "":
		page, err = c.scoreFile(ctx, console, setup)
	default:
		page, err = c.scoreSplit(ctx, console, splitter, setup)
	}
	if err != nil {
		return blameOptions(err)
	}
	return c.show(console, page)
}

func (c *evaluateCommand) scoreSplit(
	ctx context.Context, console *Console, splitter evaluate.Splitter, setup evaluate.Setup,
) (*report.Page, error) {
	data, err := c.load(ctx, console)
	if err != nil {
		return nil, err
	}
	splits, err := splitter.Split(data)
	if err != nil {
		return nil, err
	}
	result, err := evaluate.Run(ctx, splits, setup)
	if err != nil {
		return nil, err
	}
	if c.NoNewest || splitter.Method == evaluate.ByTime || !data.HasTimes() {
		return report.Evaluation(result, nil), nil
	}
	setup.Announce("Again by time, for the default models")
	newest, err := evaluate.RunNewest(ctx, data, splitter, setup)
	page := report.Evaluation(result, newest)
	if err != nil { // the first result still stands
		page.Facts = append(page.Facts, fmt.Sprintf("There are no figures for the newest rows: %v.", err))
	}
	return page, ctx.Err()
}

func (c *evaluateCommand) scoreFile(ctx context.Context, console *Console, setup evaluate.Setup) (*report.Page, error) {
	data, err := c.load(ctx, console)
	if err != nil {
		return nil, err
	}
	test, err := c.loadTest(ctx, console, c.Test)
	if err != nil {
		return nil, err
	}
	result, err := evaluate.Run(ctx, evaluate.Given(data, test), setup)
	if err != nil {
		return nil, err
	}
	return report.Evaluation(result, nil), nil
}

func (c *evaluateCommand) scoreSnapshot(ctx context.Context, console *Console, setup evaluate.Setup) (*report.Page, error) {
	if len(c.Set) > 0 || setup.Train.Fast {
		return nil, usageError(errors.New("--store fits nothing, so --set and --preset do not apply"))
	}
	s, err := openChannel(c.Store, c.Channel)
	if err != nil {
		return nil, err
	}
	snap, err := s.Current(ctx, c.Channel)
	if err != nil {
		return nil, err
	}
	newer, err := c.load(ctx, console)
	if err != nil {
		return nil, err
	}
	if c.Relevant != nil && *c.Relevant != snap.Data.Relevant {
		return nil, usageError(fmt.Errorf("--relevant cannot change the snapshot's like threshold, %g", snap.Data.Relevant))
	}
	result, err := evaluate.RunSnapshot(ctx, snap, newer, setup)
	if err != nil {
		return nil, err
	}
	page := report.Evaluation(result, nil)
	page.Title += " of snapshot " + snap.Manifest.ID
	page.Facts = append([]string{"The models are those of snapshot " + snap.Manifest.ID + "."}, page.Facts...)
	return page, nil
}
