package cli

import (
	"context"
	"errors"
	"strings"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
)

type similarCommand struct {
	Item     []string `sep:"none" placeholder:"ID" help:"The seed. Repeat for a basket."`
	AllItems bool     `help:"A list for each item of the snapshot."`
	Shard    shard    `placeholder:"I/N" help:"Answer only for share I of the items, from 0 to N-1."`
	listFlags
	batchFlags
	backendFlags
}

func (c *similarCommand) Run(ctx context.Context, console *Console) error {
	if !exactlyOne(len(c.Item) > 0, c.AllItems) {
		return usageError(errors.New("give one of --item and --all-items"))
	}
	backend, err := c.openBackend(ctx)
	if err != nil {
		return err
	}
	defer backend.close()
	return batch[string]{
		chunkSize: c.listsInChunk(),
		read: func(ctx context.Context, each func(string) error) error {
			if c.AllItems {
				return backend.eachID(ctx, usherv1.IdKind_ID_KIND_ITEM, c.Shard.only(each))
			}
			return c.Shard.only(each)(strings.Join(c.Item, listSeparator))
		},
		answer: func(ctx context.Context, seeds []string, rows *rowEncoder) error {
			for _, seed := range seeds {
				if err := c.writeList(ctx, backend, seed, rows); err != nil {
					return err
				}
			}
			return nil
		},
	}.run(ctx, console, c.batchFlags, "seed", "item", "rank", "score", "title", "source", "model", "snapshot")
}

// writeList answers for one item of a batch, or else for the basket, which seed then names.
func (c *similarCommand) writeList(ctx context.Context, backend *backend, seed string, rows *rowEncoder) error {
	request := &usherv1.SimilarItemsRequest{ItemIds: c.Item, Count: c.Count, Filter: c.filter()}
	if c.AllItems {
		request.ItemIds = []string{seed}
	}
	reply, err := backend.SimilarItems(ctx, request)
	if err := backend.check(reply, err); err != nil {
		return err
	}
	for i, item := range reply.GetItems() {
		rows.row(textCell(seed), textCell(item.GetItemId()), intCell(i+1), floatCell(item.GetScore()), textCell(item.GetTitle()),
			backend.sourceCell(item.GetSource()), textCell(reply.GetModel()), textCell(reply.GetSnapshotId()))
	}
	return nil
}
