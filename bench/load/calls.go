package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"text/tabwriter"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
)

type callsCommand struct {
	target
	Length time.Duration `default:"200ms" help:"The time given to each call on each transport."`
}

// rpc names a method on both transports.
type rpc struct{ method, verb, route string }

var (
	predict   = rpc{usherv1.RecommenderService_Predict_FullMethodName, http.MethodPost, "predict"}
	recommend = rpc{usherv1.RecommenderService_Recommend_FullMethodName, http.MethodPost, "recommend"}
	similar   = rpc{usherv1.RecommenderService_SimilarItems_FullMethodName, http.MethodPost, "similar-items"}
	measure   = rpc{usherv1.RecommenderService_MeasureError_FullMethodName, http.MethodPost, "measure-error"}
	listIDs   = rpc{usherv1.RecommenderService_ListIds_FullMethodName, http.MethodPost, "list-ids"}
	describe  = rpc{usherv1.RecommenderService_GetSnapshot_FullMethodName, http.MethodGet, "snapshot"}
)

// shape is a kind of call. Each request that it draws has other ids.
type shape struct {
	rpc
	label string
	draw  func() proto.Message
}

func (c *callsCommand) Run(ctx context.Context) error {
	snap, err := c.load(ctx)
	if err != nil {
		return err
	}
	if snap.Manifest.Data.Tags == 0 || snap.Manifest.Data.Ratings == 0 {
		return errors.New("the snapshot needs ratings and item tags")
	}
	usher, err := startUsher(ctx, c.Store)
	if err != nil {
		return err
	}
	defer usher.stop()

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "call\twith\tgRPC p50\tHTTP p50")
	for _, s := range shapes(snap) {
		fmt.Fprintf(table, "%s\t%s", s.route, s.label)
		for _, do := range []call{s.overGRPC(usher), s.overHTTP(usher)} {
			closedLoop(ctx, 1, time.Millisecond, do) // a model may build tables on first use
			alone := closedLoop(ctx, 1, c.Length, do)
			if err := alone.check(); err != nil {
				return fmt.Errorf("%s, %s: %w", s.route, s.label, err)
			}
			fmt.Fprintf(table, "\t%v", alone.percentile(50))
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

func (s shape) overGRPC(usher *child) call {
	return func(ctx context.Context) error { return usher.conn.Invoke(ctx, s.method, s.draw(), &emptypb.Empty{}) }
}

func (s shape) overHTTP(usher *child) call {
	return func(ctx context.Context) error {
		body, err := protojson.Marshal(s.draw())
		if err != nil {
			return err
		}
		request, err := http.NewRequestWithContext(ctx, s.verb, "http://"+usher.HTTP+"/v1/"+s.route, bytes.NewReader(body))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer reply.Body.Close() //nolint:errcheck // only read
		if body, err = io.ReadAll(reply.Body); reply.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", reply.Status, body)
		}
		return err
	}
}

func several[T any](n int, draw func() T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = draw()
	}
	return values
}

func recentRatings(data *dataset.Dataset, n int) []*usherv1.RecentRating {
	return several(n, func() *usherv1.RecentRating {
		return &usherv1.RecentRating{ItemId: anyOf(data.Items), Rating: anyRating(data)}
	})
}

func shapes(snap *snapshot.Snapshot) []shape {
	data := snap.Data
	items := func(n int) []string { return several(n, func() string { return anyOf(data.Items) }) }
	tags := func(n int) []string { return several(n, func() string { return anyOf(data.Catalog.Tags) }) }
	rating := func(label, name string, n, recent int) shape {
		return shape{predict, label, func() proto.Message {
			return &usherv1.PredictRequest{UserId: anyOf(data.Users), ItemIds: items(n), Model: name, RecentRatings: recentRatings(data, recent)}
		}}
	}
	type request = *usherv1.RecommendRequest
	list := func(label string, change func(request)) shape {
		return shape{recommend, label, func() proto.Message {
			r := &usherv1.RecommendRequest{UserId: anyOf(data.Users), Filter: &usherv1.Filter{}}
			change(r)
			return r
		}}
	}
	seeds := func(label string, n int) shape {
		return shape{similar, label, func() proto.Message { return &usherv1.SimilarItemsRequest{ItemIds: items(n)} }}
	}
	all := []shape{
		rating("1 item", "", 1, 0), rating("1,000 items", "", 1000, 0), rating("1 item, 1 recent rating", "", 1, 1),
		list("10", func(request) {}),
		list("1,000", func(r request) { r.Count = 1000 }),
		list("reasons", func(r request) { r.IncludeReasons = true }),
		list("1 recent rating", func(r request) { r.RecentRatings = recentRatings(data, 1) }),
		list("a visitor", func(r request) { r.UserId = "" }),
		list("a visitor with 100 ratings", func(r request) { r.UserId, r.RecentRatings = "", recentRatings(data, 100) }),
		list("1,000 excluded", func(r request) { r.Filter.ExcludeItemIds = items(1000) }),
		list("only 100", func(r request) { r.Filter.Only = &usherv1.AllowList{ItemIds: items(100)} }),
		list("all of 2 tags", func(r request) { r.Filter.AllTags = tags(2) }),
		list("any of 3 tags, none of 2", func(r request) { r.Filter.AnyTags, r.Filter.NoneTags = tags(3), tags(2) }),
		seeds("1 seed", 1), seeds("100 seeds", 100),
		{measure, "1,000 ratings", func() proto.Message {
			return &usherv1.MeasureErrorRequest{Ratings: several(1000, func() *usherv1.ObservedRating {
				return &usherv1.ObservedRating{UserId: anyOf(data.Users), ItemId: anyOf(data.Items), Rating: anyRating(data)}
			})}
		}},
		{listIDs, "1,000", func() proto.Message {
			return &usherv1.ListIdsRequest{Kind: usherv1.IdKind_ID_KIND_USER, Count: 1000, AfterId: anyOf(data.Users)}
		}},
		{describe, "", func() proto.Message { return &usherv1.GetSnapshotRequest{} }},
	}
	for _, info := range snap.Manifest.Models {
		if info.Kind == model.Rating {
			all = append(all, rating(info.Name, info.Name, 1, 0))
		}
		if info.Kind != model.Similarity {
			all = append(all, list(info.Name, func(r request) { r.Model = info.Name }))
		}
	}
	return all
}
