package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/usher-rec/usher/pkg/snapshot"
)

// Promote points a channel at a snapshot, given by id or as another channel, without the gate, and
// lifts any hold. It returns nil if the channel is already there and not held.
func (s *Store) Promote(ctx context.Context, channel, name, reason string) (*Record, error) {
	if err := CheckChannel(channel); err != nil {
		return nil, err
	}
	return s.commit(ctx, func(h *History) (*Record, error) {
		e, err := h.Find(name)
		if err != nil {
			return nil, err
		}
		c := h.Channel(channel)
		if current, _ := c.Current(); current.File == e.File && !c.Held {
			return nil, nil
		}
		return &Record{Action: Promoted, Channel: channel, Snapshot: e, Reason: reason}, s.checkLoads(ctx, e)
	})
}

// Rollback points a channel at the snapshot before its current one, or at an earlier one by id, and
// holds it there.
func (s *Store) Rollback(ctx context.Context, channel, to, reason string) (*Record, error) {
	return s.commit(ctx, func(h *History) (*Record, error) {
		current, err := h.Current(channel)
		if err != nil {
			return nil, err
		}
		earlier := slices.DeleteFunc(h.stillStored(channel), func(e Entry) bool { return e.ID == current.ID || to != "" && e.ID != to })
		switch {
		case len(earlier) == 0 && to != "":
			return nil, fmt.Errorf("%s is not an earlier snapshot of channel %s that is still stored; see usher snapshot list", to, channel)
		case len(earlier) == 0:
			return nil, fmt.Errorf("channel %s has no snapshot before %s to roll back to", channel, current.ID)
		}
		if err := s.checkLoads(ctx, earlier[0]); err != nil {
			return nil, fmt.Errorf("%w; name an earlier one with --to", err)
		}
		return &Record{Action: RolledBack, Channel: channel, Snapshot: earlier[0], Reason: reason}, nil
	})
}

func (s *Store) checkLoads(ctx context.Context, e Entry) error {
	_, err := retry(ctx, s, func() (*snapshot.Snapshot, error) { return s.Load(ctx, e) })
	return err
}
