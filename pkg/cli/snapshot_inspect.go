package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/store"
)

type snapshotListCommand struct {
	History bool `help:"List every record instead, oldest first."`
	outputFlags
}

func (c *snapshotListCommand) Run(ctx context.Context, console *Console, parent *snapshotCommand, s *store.Store) error {
	h, err := readHistory(ctx, s, parent.Channel)
	if err != nil {
		return err
	}
	if c.History {
		out := c.openOutput(console.Out, "record", "time", "action", "channel", "snapshot", "reason", "files")
		for _, r := range h.Records {
			out.row(intCell(r.Number), timeCell(r.Time), textCell(string(r.Action)), textCell(r.Channel),
				textCell(r.Snapshot.ID), textCell(r.Reason), listCell(r.Files))
		}
		return errors.Join(out.flush(), h.Damage())
	}
	out := c.openOutput(console.Out, "channel", "snapshot", "state", "time", "ratings", "events", "bytes", "reason")
	for _, row := range h.Standings() {
		e := row.Snapshot
		out.row(textCell(row.Channel), textCell(e.ID), textCell(row.State), timeCell(row.Time),
			intCell(e.Data.Ratings), intCell(e.Data.Events), intCell(e.Size), textCell(row.Reason))
	}
	return errors.Join(out.flush(), h.Damage())
}

// readHistory fails on a store without records, which is most likely a mistyped one.
func readHistory(ctx context.Context, s *store.Store, channel string) (*store.History, error) {
	h, err := s.History(ctx)
	if err == nil && len(h.Records) == 0 {
		_, err = h.Current(channel)
		err = errors.Join(err, h.Damage())
	}
	return h, err
}

// estimateCell is absent for a figure that was not measured.
func estimateCell(e snapshot.Estimate) cell {
	if e.Count == 0 {
		return cell{}
	}
	return floatCell(e.Value)
}

func timeCell(t time.Time) cell { return textCell(t.UTC().Format(time.RFC3339)) }

type snapshotShowCommand struct {
	snapshotChoice
	outputFlags
}

// Run prints the whole manifest as JSON, or its models as CSV, or both in short as tables.
func (c *snapshotShowCommand) Run(ctx context.Context, console *Console, parent *snapshotCommand, s *store.Store) error {
	e, err := c.find(ctx, s, parent.Channel)
	if err != nil {
		return err
	}
	m, err := s.Manifest(ctx, e)
	if err != nil {
		return err
	}
	format := c.formatFor(console.Out)
	if format == formatJSONL {
		return json.NewEncoder(console.Out).Encode(m)
	}
	if format == formatTable {
		if err := printManifest(console.Out, m, e); err != nil {
			return err
		}
		fmt.Fprintln(console.Out)
	}
	out := newOutput(console.Out, format, "model", "kind", "rmse", "mae", "ndcg", "rmse_gain", "ndcg_gain")
	for _, info := range m.Models {
		f := info.Figures
		out.row(textCell(info.Name), textCell(string(info.Kind)),
			estimateCell(f.RMSE), estimateCell(f.MAE), estimateCell(f.NDCG), estimateCell(f.RMSEGain), estimateCell(f.NDCGGain))
	}
	return out.flush()
}

func printManifest(w io.Writer, m *snapshot.Manifest, e store.Entry) error {
	out, d := newOutput(w, formatTable, "snapshot", m.ID), m.Data
	line := func(name, format string, args ...any) {
		out.row(textCell(name), textCell(fmt.Sprintf(format, args...)))
	}
	out.row(textCell("created"), timeCell(m.Created))
	line("file", "%s (%s)", e.File, byteSize(e.Size))
	line("data", "%d ratings and %d events by %d users on %d items", d.Ratings, d.Events, d.Users, d.Items)
	if d.Ratings > 0 {
		line("ratings", "%g to %g, mean %.3g, deviation %.3g", d.Scale.Min, d.Scale.Max, d.Mean, d.Deviation)
		line("predicts with", "%s", m.Defaults.Predict)
	}
	line("recommends with", "%s; for visitors, %s", m.Defaults.Recommend, m.Defaults.Visitor)
	if d.HasItems {
		line("items file", "%d items listed, %d tags", d.ListedItems, d.Tags)
	}
	if !d.Newest.IsZero() {
		out.row(textCell("newest row"), timeCell(d.Newest))
	}
	for _, name := range slices.Sorted(maps.Keys(m.LeftOut)) {
		line("left out", "%s: %s", name, m.LeftOut[name])
	}
	return out.flush()
}

type snapshotVerifyCommand struct {
	Snapshot string `arg:"" optional:"" help:"A snapshot's id, or a channel. The default is every snapshot in the store."`
	outputFlags
}

func (c *snapshotVerifyCommand) Run(ctx context.Context, console *Console, parent *snapshotCommand, s *store.Store) error {
	h, err := readHistory(ctx, s, parent.Channel)
	if err != nil {
		return err
	}
	entries, err := c.chosen(h)
	if err != nil {
		return err
	}
	out := c.openOutput(console.Out, "snapshot", "ok", "problem")
	var damaged []string
	for _, e := range entries {
		snap, err := s.Load(ctx, e)
		if err == nil {
			_, err = engine.New(snap)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		problem := cell{}
		if err != nil {
			problem, damaged = textCell(err.Error()), append(damaged, e.ID)
		}
		out.row(textCell(e.ID), boolCell(err == nil), problem)
	}
	if len(damaged) > 0 {
		err = fmt.Errorf("these snapshots do not load: %s", strings.Join(damaged, ", "))
	}
	return errors.Join(out.flush(), err, h.Damage())
}

func (c *snapshotVerifyCommand) chosen(h *store.History) ([]store.Entry, error) {
	if c.Snapshot != "" {
		e, err := h.Find(c.Snapshot)
		return []store.Entry{e}, err
	}
	var entries []store.Entry
	for _, row := range h.Standings() {
		if !slices.ContainsFunc(entries, func(e store.Entry) bool { return e.File == row.Snapshot.File }) {
			entries = append(entries, row.Snapshot)
		}
	}
	return entries, nil
}
