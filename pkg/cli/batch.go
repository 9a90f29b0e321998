package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/usher-rec/usher/pkg/blob"
	"github.com/usher-rec/usher/pkg/compute/parallel"
)

// shard is one of several shares of a batch, written "i/n".
type shard struct{ index, count uint64 }

func (s *shard) UnmarshalText(text []byte) error {
	before, after, _ := strings.Cut(string(text), "/")
	index, badIndex := strconv.ParseUint(before, 10, 64)
	count, badCount := strconv.ParseUint(after, 10, 64)
	if badIndex != nil || badCount != nil || index >= count {
		return fmt.Errorf("%q is not i/n with i from 0 to n-1, such as 0/4", text)
	}
	*s = shard{index, count}
	return nil
}

// holds goes by the id alone, so shards agree whatever the order or the form of their input.
func (s shard) holds(id string) bool {
	return s.count == 0 || xxhash.Sum64String(id)%s.count == s.index
}

// only passes on the ids that the shard holds.
func (s shard) only(each func(id string) error) func(id string) error {
	return func(id string) error {
		if !s.holds(id) {
			return nil
		}
		return each(id)
	}
}

// batch turns a stream of inputs into rows, a chunk at a time on all cores, and keeps their order.
type batch[Input any] struct {
	chunkSize int
	read      func(ctx context.Context, each func(Input) error) error
	answer    func(ctx context.Context, chunk []Input, rows *rowEncoder) error
}

// batchFlags say where and how a batch writes its rows.
type batchFlags struct {
	outputFlags
	// No variable, as one that was set for train names a snapshot.
	Output string `env:"USHER_BATCH_OUTPUT" placeholder:"FILE" help:"Write to this file, which appears only when it is whole."`
}

func (b batch[Input]) run(ctx context.Context, console *Console, to batchFlags, columns ...string) error {
	if to.Output == "" {
		return b.writeTo(ctx, to.openOutput(console.Out, columns...))
	}
	if blob.IsS3(to.Output) {
		return usageError(errors.New("--output takes a local file"))
	}
	pending, err := pendingFile(to.Output)
	if err != nil {
		return err
	}
	if err = b.writeTo(ctx, to.openOutput(pending, columns...)); err == nil {
		err = pending.CloseAtomicallyReplace()
	}
	return errors.Join(err, pending.Cleanup())
}

func (b batch[Input]) writeTo(ctx context.Context, out *output) error {
	group, ctx := errgroup.WithContext(ctx)
	inOrder := make(chan chan []byte, 2*parallel.Workers()) // bounds the chunks in memory
	start := func(chunk []Input) error {
		done := make(chan []byte, 1)
		select {
		case inOrder <- done:
		case <-ctx.Done():
			return ctx.Err()
		}
		group.Go(func() error {
			var encoded bytes.Buffer
			rows := out.encoderTo(&encoded)
			if err := b.answer(ctx, chunk, &rows); err != nil {
				return err
			}
			done <- encoded.Bytes()
			return nil
		})
		return nil
	}
	group.Go(func() error {
		var chunk []Input
		err := b.read(ctx, func(input Input) error {
			if chunk = append(chunk, input); len(chunk) < b.chunkSize {
				return nil
			}
			full := chunk
			chunk = nil
			return start(full)
		})
		if err == nil {
			err = start(chunk)
		}
		close(inOrder)
		return err
	})
	group.Go(func() error {
		for done := range inOrder {
			select {
			case encoded := <-done:
				if err := out.write(encoded); err != nil {
					return err
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	return group.Wait()
}
