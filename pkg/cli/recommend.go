package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/ingest"
)

type recommendCommand struct {
	User         *string `placeholder:"ID" help:"The user. Empty for a visitor."`
	Users        string  `placeholder:"FILE" help:"A list for each user of this file, or of standard input for -."`
	AllUsers     bool    `help:"A list for each user of the snapshot."`
	Shard        shard   `placeholder:"I/N" help:"Answer only for share I of the users, from 0 to N-1."`
	Reasons      bool    `help:"Add the user's likes that each item resembles."`
	IncludeSeen  bool    `group:"Filters" help:"Let in items that the user has rated or seen."`
	ExcludePairs string  `group:"Filters" placeholder:"FILE" help:"Leave out each user and item of this file, such as those already mailed."`
	idFileFlags
	subjectFlags
	listFlags
	batchFlags
	backendFlags
}

func (c *recommendCommand) check() error {
	isBatch := c.Users != "" || c.AllUsers
	switch {
	case isBatch && c.hasRecent():
		return errRecentInBatch
	case !exactlyOne(c.User != nil || c.hasRecent(), c.Users != "", c.AllUsers):
		return usageError(errors.New("give one of --user, --users and --all-users"))
	case c.Users == "-" && c.ExcludePairs == "-":
		return usageError(errors.New("--users and --exclude-pairs cannot both be standard input"))
	}
	return nil
}

func (c *recommendCommand) Run(ctx context.Context, console *Console) error {
	if err := c.check(); err != nil {
		return err
	}
	excluded, err := c.readExcluded(ctx, console)
	if err != nil {
		return err
	}
	backend, err := c.openBackend(ctx)
	if err != nil {
		return err
	}
	defer backend.close()
	columns := []string{"user", "item", "rank", "score", "rating", "title", "source", "model", "snapshot"}
	if c.Reasons {
		columns = append(columns, "reasons")
	}
	ignored := noteIgnored(console)
	return batch[string]{
		chunkSize: c.listsInChunk(),
		read: func(ctx context.Context, each func(string) error) error {
			return c.readUsers(ctx, console, backend, c.Shard.only(each))
		},
		answer: func(ctx context.Context, users []string, rows *rowEncoder) error {
			for _, user := range users {
				reply, err := backend.Recommend(ctx, &usherv1.RecommendRequest{
					UserId: user, Count: c.Count, Filter: c.filter(excluded[user]...), Model: c.Model,
					RecentRatings: c.recent(), IncludeSeen: c.IncludeSeen, IncludeReasons: c.Reasons,
				})
				if err := backend.check(reply, err); err != nil {
					return err
				}
				if reply.GetRecentRatingsIgnored() {
					ignored(reply.GetModel())
				}
				c.writeList(rows, backend, user, reply)
			}
			return nil
		},
	}.run(ctx, console, c.batchFlags, columns...)
}

func (c *recommendCommand) readUsers(ctx context.Context, console *Console, backend *backend, each func(string) error) error {
	switch {
	case c.AllUsers:
		return backend.eachID(ctx, usherv1.IdKind_ID_KIND_USER, each)
	case c.Users != "":
		return ingest.ReadUsers(ctx, c.Users, c.ingestAccess(console), each)
	case c.User != nil:
		return each(*c.User)
	}
	return each("")
}

// readExcluded returns the items of --exclude-pairs for each user of this shard.
func (c *recommendCommand) readExcluded(ctx context.Context, console *Console) (map[string][]string, error) {
	excluded := map[string][]string{}
	if c.ExcludePairs == "" {
		return excluded, nil
	}
	err := ingest.ReadPairs(ctx, c.ExcludePairs, c.ingestAccess(console), func(user, item string) error {
		if c.Shard.holds(user) {
			excluded[user] = append(excluded[user], item)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("--exclude-pairs: %w", err)
	}
	return excluded, nil
}

func (c *recommendCommand) writeList(rows *rowEncoder, backend *backend, user string, reply *usherv1.RecommendResponse) {
	for i, item := range reply.GetItems() {
		var reasons []string
		for _, reason := range item.GetReasons() {
			reasons = append(reasons, cmp.Or(reason.GetTitle(), reason.GetItemId()))
		}
		cells := []cell{
			textCell(user), textCell(item.GetItemId()), intCell(i + 1), floatCell(item.GetScore()),
			optionalCell(item.PredictedRating), textCell(item.GetTitle()),
			backend.sourceCell(item.GetSource()), textCell(reply.GetModel()), textCell(reply.GetSnapshotId()),
			listCell(reasons),
		}
		rows.row(cells[:len(rows.columns)]...)
	}
}
