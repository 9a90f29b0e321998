package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/alecthomas/kong"

	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/store"
)

type snapshotCommand struct {
	Store   string `help:"The store: a directory, an s3:// URL, or one snapshot file to read." placeholder:"URL" required:""`
	Channel string `help:"The channel to read or move." default:"${default_channel}"`

	List     snapshotListCommand     `cmd:"" help:"List the snapshots of every channel."`
	Show     snapshotShowCommand     `cmd:"" help:"Describe a snapshot."`
	Verify   snapshotVerifyCommand   `cmd:"" help:"Check that snapshots load."`
	Push     snapshotPushCommand     `cmd:"" help:"Publish a snapshot file, through the gate."`
	Pull     snapshotPullCommand     `cmd:"" help:"Copy a snapshot to a file."`
	Promote  snapshotPromoteCommand  `cmd:"" help:"Point the channel at a stored snapshot, without the gate, and lift any hold."`
	Rollback snapshotRollbackCommand `cmd:"" help:"Go back to the snapshot before, and hold the channel there."`
	Refresh  snapshotRefreshCommand  `cmd:"" help:"Publish new availability, tags and items without refitting."`
	Prune    snapshotPruneCommand    `cmd:"" help:"Delete old snapshots and abandoned uploads."`
}

// snapshotVars are the defaults that flag tags refer to.
func snapshotVars() kong.Vars {
	return kong.Vars{"default_channel": store.DefaultChannel, "default_keep": strconv.Itoa(store.DefaultKeep)}
}

// AfterApply gives each subcommand the open store.
func (c *snapshotCommand) AfterApply(command *kong.Context) error {
	return command.BindToProvider(func() (*store.Store, error) { return openChannel(c.Store, c.Channel) })
}

// snapshotChoice names the snapshot that a subcommand reads.
type snapshotChoice struct {
	Snapshot string `arg:"" optional:"" help:"A snapshot's id, or a channel. The default is the snapshot of --channel."`
}

func (c snapshotChoice) find(ctx context.Context, s *store.Store, channel string) (store.Entry, error) {
	h, err := s.History(ctx)
	if err != nil {
		return store.Entry{}, err
	}
	if c.Snapshot == "" {
		return h.Current(channel)
	}
	return h.Find(c.Snapshot)
}

type snapshotPushCommand struct {
	File string `arg:"" help:"A file written by train --output or snapshot pull."`
	gateFlags
}

func (c *snapshotPushCommand) Run(ctx context.Context, console *Console, parent *snapshotCommand, s *store.Store) error {
	if info, err := os.Stat(c.File); err != nil {
		return err
	} else if info.IsDir() {
		return fmt.Errorf("%s is a directory; take a snapshot file from a store with usher snapshot pull", c.File)
	}
	file, err := store.Open(c.File)
	if err != nil {
		return err
	}
	snap, err := file.Current(ctx, store.DefaultChannel)
	if err != nil {
		return err
	}
	if _, err := engine.New(snap); err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	outcome, err := s.Publish(ctx, snap, store.PublishOptions{Channel: parent.Channel, Force: c.Force})
	if err != nil {
		return err
	}
	return tellOutcome(console, parent.Store, outcome)
}

type snapshotPullCommand struct {
	snapshotChoice
	Output string `short:"o" env:"USHER_PULL_OUTPUT" help:"The file to write. The default is ID.usher." placeholder:"FILE"`
}

func (c *snapshotPullCommand) Run(ctx context.Context, console *Console, parent *snapshotCommand, s *store.Store) error {
	e, err := c.find(ctx, s, parent.Channel)
	if err != nil {
		return err
	}
	return writeSnapshotFile(console, cmp.Or(c.Output, e.ID+".usher"), e.ID, func(w io.Writer) error { return s.Copy(ctx, w, e) })
}

type reasonFlags struct {
	Reason string `help:"Say why, for the store's history." placeholder:"TEXT"`
}

type snapshotPromoteCommand struct {
	Snapshot string `arg:"" help:"A snapshot's id, or a channel whose snapshot to take."`
	reasonFlags
}

func (c *snapshotPromoteCommand) Run(ctx context.Context, console *Console, parent *snapshotCommand, s *store.Store) error {
	r, err := s.Promote(ctx, parent.Channel, c.Snapshot, c.Reason)
	if err != nil {
		return err
	}
	if r == nil {
		fmt.Fprintf(console.Err, "Channel %s is already on that snapshot.\n", parent.Channel)
		return nil
	}
	fmt.Fprintf(console.Err, "Promoted snapshot %s to channel %s.\n", r.Snapshot.ID, r.Channel)
	return nil
}

type snapshotRollbackCommand struct {
	To string `help:"Go back to this earlier snapshot of the channel." placeholder:"ID"`
	reasonFlags
}

func (c *snapshotRollbackCommand) Run(ctx context.Context, console *Console, parent *snapshotCommand, s *store.Store) error {
	r, err := s.Rollback(ctx, parent.Channel, c.To, c.Reason)
	if err != nil {
		return err
	}
	fmt.Fprintf(console.Err, "Rolled channel %s back to snapshot %s.\n"+
		"The channel is held: training stores its snapshots but does not serve them until you run usher snapshot promote.\n",
		r.Channel, r.Snapshot.ID)
	return nil
}

type snapshotRefreshCommand struct {
	itemFlags
	gateFlags
}

func (c *snapshotRefreshCommand) Run(ctx context.Context, console *Console, parent *snapshotCommand, s *store.Store) error {
	items, err := c.load(ctx, console)
	if err != nil {
		return err
	}
	if items == nil {
		return usageError(errors.New("give the new items file with --items"))
	}
	outcome, err := s.Refresh(ctx, parent.Channel, items, c.Force)
	if err != nil {
		return err
	}
	if outcome.Record == nil {
		fmt.Fprintf(console.Err, "Nothing to publish: channel %s already has these items.\n", parent.Channel)
		return nil
	}
	return tellOutcome(console, parent.Store, outcome)
}

type snapshotPruneCommand struct {
	Keep   int  `help:"Keep this many snapshots of each channel." default:"${default_keep}"`
	DryRun bool `help:"Say what would be deleted, and delete nothing."`
}

func (c *snapshotPruneCommand) Run(ctx context.Context, console *Console, s *store.Store) error {
	if c.Keep < 1 {
		return usageError(errors.New("--keep must be at least 1"))
	}
	prune, verb := s.Prune, "Deleted"
	if c.DryRun {
		prune, verb = s.Prunable, "Would delete"
	}
	files, err := prune(ctx, c.Keep)
	tellPruned(console, verb, files)
	if err == nil && len(files) == 0 {
		fmt.Fprintln(console.Err, "Nothing to prune.")
	}
	return err
}
