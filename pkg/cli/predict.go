package cli

import (
	"context"
	"errors"
	"slices"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/ingest"
)

type predictCommand struct {
	User  string   `placeholder:"ID" help:"The user. Leave it out for a visitor."`
	Item  []string `sep:"none" placeholder:"ID" help:"The item. Repeat for more."`
	Pairs string   `placeholder:"FILE" help:"Predict each user and item of this file, or of standard input for -, in order."`
	Shard shard    `placeholder:"I/N" help:"Answer only for share I of the users, from 0 to N-1."`
	idFileFlags
	subjectFlags
	batchFlags
	backendFlags
}

type pair struct{ user, item string }

const (
	pairsInChunk = 1 << 15 // large, so that a user's pairs share a call even in a shuffled file
	itemsInCall  = 2000    // fits in a request even with the longest ids
)

func (c *predictCommand) Run(ctx context.Context, console *Console) error {
	if !exactlyOne(len(c.Item) > 0, c.Pairs != "") || c.Pairs != "" && c.User != "" {
		return usageError(errors.New("give --user and --item, or else --pairs"))
	}
	if c.Pairs != "" && c.hasRecent() {
		return errRecentInBatch
	}
	backend, err := c.openBackend(ctx)
	if err != nil {
		return err
	}
	defer backend.close()
	ignored := noteIgnored(console)
	return batch[pair]{
		chunkSize: pairsInChunk,
		read:      func(ctx context.Context, each func(pair) error) error { return c.readPairs(ctx, console, each) },
		answer: func(ctx context.Context, pairs []pair, rows *rowEncoder) error {
			return c.predict(ctx, backend, pairs, rows, ignored)
		},
	}.run(ctx, console, c.batchFlags, "user", "item", "rating", "source", "model", "snapshot")
}

func (c *predictCommand) readPairs(ctx context.Context, console *Console, each func(pair) error) error {
	ifInShard := func(user, item string) error {
		if !c.Shard.holds(user) {
			return nil
		}
		return each(pair{user, item})
	}
	if c.Pairs != "" {
		return ingest.ReadPairs(ctx, c.Pairs, c.ingestAccess(console), ifInShard)
	}
	for _, item := range c.Item {
		if err := ifInShard(c.User, item); err != nil {
			return err
		}
	}
	return nil
}

func (c *predictCommand) predict(
	ctx context.Context, backend *backend, pairs []pair, rows *rowEncoder, ignored func(model string),
) error {
	placesOf := map[string][]int{}
	for at, p := range pairs {
		placesOf[p.user] = append(placesOf[p.user], at)
	}
	type answer struct {
		*usherv1.Prediction
		reply *usherv1.PredictResponse
	}
	answers := make([]answer, len(pairs))
	for user, all := range placesOf {
		for places := range slices.Chunk(all, itemsInCall) {
			request := &usherv1.PredictRequest{UserId: user, Model: c.Model, RecentRatings: c.recent()}
			for _, at := range places {
				request.ItemIds = append(request.ItemIds, pairs[at].item)
			}
			reply, err := backend.Predict(ctx, request)
			if err := backend.check(reply, err); err != nil {
				return err
			}
			if reply.GetRecentRatingsIgnored() {
				ignored(reply.GetModel())
			}
			for i, prediction := range reply.GetPredictions() {
				answers[places[i]] = answer{prediction, reply}
			}
		}
	}
	for at, a := range answers {
		rows.row(textCell(pairs[at].user), textCell(pairs[at].item), floatCell(a.GetRating()),
			backend.sourceCell(a.GetSource()), textCell(a.reply.GetModel()), textCell(a.reply.GetSnapshotId()))
	}
	return nil
}
