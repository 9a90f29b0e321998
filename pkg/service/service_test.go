package service_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/service"
	"github.com/usher-rec/usher/pkg/service/servicetest"
	"github.com/usher-rec/usher/pkg/snapshot"
)

func serve(t testing.TB, snap *snapshot.Snapshot) *service.Service {
	t.Helper()
	e, err := engine.New(snap)
	if err != nil {
		t.Fatal(err)
	}
	return service.New(func() *engine.Engine { return e })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func idsOf(items []*usherv1.Item) []string {
	var ids []string
	for _, item := range items {
		ids = append(ids, item.GetItemId())
	}
	return ids
}

// shop has ann, who rated a and b; bob, who rated all of a to e; and f, which is new. Model "three"
// predicts 3 for everything.
func shop(t *testing.T) *service.Service {
	t.Helper()
	var b dataset.Builder
	b.AddRating("ann", "a", 5, 100)
	b.AddRating("ann", "b", 1, 200)
	var items []dataset.Item
	for i, id := range []string{"a", "b", "c", "d", "e"} {
		b.AddRating("bob", id, float32(i+1), 300)
		items = append(items, dataset.Item{
			ID: id, Title: "Title " + id,
			Tags: []dataset.Tag{{Name: fmt.Sprint("odd:", i%2), Role: dataset.Feature}, {Name: "name:" + id}},
		})
	}
	data, _ := b.Build(append(items, dataset.Item{ID: "f", Tags: []dataset.Tag{{Name: "odd:1", Role: dataset.Feature}}}))
	snap := servicetest.Train(t, data, "popular")
	servicetest.AddModel(snap, "three", func() float32 { return 3 })
	return serve(t, snap)
}

func TestPredictMarksEachSource(t *testing.T) {
	s := shop(t)
	for user, want := range map[string][]string{
		"ann": {"personalised", "tags", "user_average", "personalised"},
		"":    {"item_average", "tags", "average", "item_average"},
	} {
		asked := []string{"c", "f", "nothing", "c"}
		reply := must(s.Predict(t.Context(), &usherv1.PredictRequest{UserId: user, ItemIds: asked, Model: "three"}))
		var items, sources []string
		for _, p := range reply.GetPredictions() {
			items, sources = append(items, p.GetItemId()), append(sources, service.SourceNames()[p.GetSource()])
		}
		if !slices.Equal(items, asked) || !slices.Equal(sources, want) || reply.GetModel() != "three" {
			t.Errorf("user %q: got %v, want sources %v", user, reply, want)
		}
	}
}

func TestRecentRatings(t *testing.T) {
	s := shop(t)
	rate := func(model string, recent *usherv1.RecentRating) *usherv1.PredictResponse {
		return must(s.Predict(t.Context(), &usherv1.PredictRequest{
			UserId: "ann", ItemIds: []string{"c"}, Model: model, RecentRatings: []*usherv1.RecentRating{recent},
		}))
	}
	high, low := &usherv1.RecentRating{ItemId: "d", Rating: new(float32(5))}, &usherv1.RecentRating{ItemId: "d", Rating: new(float32(1))}
	view := &usherv1.RecentRating{ItemId: "d"}
	var ratings []float32
	for _, recent := range []*usherv1.RecentRating{low, view, high} {
		ratings = append(ratings, rate("baseline", recent).GetPredictions()[0].GetRating())
	}
	if ratings[0] >= ratings[1] || ratings[1] >= ratings[2] {
		t.Errorf("after a 1, a view and a 5, the predictions are %v", ratings)
	}
	if rate("baseline", high).GetRecentRatingsIgnored() || !rate("three", high).GetRecentRatingsIgnored() {
		t.Error("only a model that cannot fold in should say that it ignored them")
	}
}

func TestFilters(t *testing.T) {
	s := shop(t)
	only := func(ids ...string) *usherv1.Filter { return &usherv1.Filter{Only: &usherv1.AllowList{ItemIds: ids}} }
	for name, c := range map[string]struct {
		request *usherv1.RecommendRequest
		want    []string
	}{
		"more than remain":  {&usherv1.RecommendRequest{Count: service.MaxCount}, []string{"c", "d", "e", "f"}},
		"seen":              {&usherv1.RecommendRequest{IncludeSeen: true}, []string{"a", "b", "c", "d", "e", "f"}},
		"recent":            {&usherv1.RecommendRequest{RecentRatings: []*usherv1.RecentRating{{ItemId: "c"}}}, []string{"d", "e", "f"}},
		"exclude":           {&usherv1.RecommendRequest{Filter: &usherv1.Filter{ExcludeItemIds: []string{"d", "zzz"}}}, []string{"c", "e", "f"}},
		"only":              {&usherv1.RecommendRequest{Filter: only("a", "c", "zzz")}, []string{"c", "zzz"}},
		"empty allow-list":  {&usherv1.RecommendRequest{Filter: only()}, nil},
		"all tags":          {&usherv1.RecommendRequest{Filter: &usherv1.Filter{AllTags: []string{"odd:1", "name:d"}}}, []string{"d"}},
		"any tags":          {&usherv1.RecommendRequest{Filter: &usherv1.Filter{AnyTags: []string{"odd:1", "name:c"}}}, []string{"c", "d", "f"}},
		"none tags":         {&usherv1.RecommendRequest{Filter: &usherv1.Filter{NoneTags: []string{"odd:1"}}}, []string{"c", "e"}},
		"a tag no item has": {&usherv1.RecommendRequest{Filter: &usherv1.Filter{AllTags: []string{"odd:2"}}}, nil},
	} {
		c.request.UserId = "ann"
		reply := must(s.Recommend(t.Context(), c.request))
		if got := slices.Sorted(slices.Values(idsOf(reply.GetItems()))); !slices.Equal(got, c.want) || reply.GetNextPageToken() != "" {
			t.Errorf("%s: got %v and the token %q, want %v and none", name, got, reply.GetNextPageToken(), c.want)
		}
	}
	items := must(s.Recommend(t.Context(), &usherv1.RecommendRequest{UserId: "ann", Model: "three", Filter: only("0", "c")})).GetItems()
	if items[0].GetTitle() != "Title c" || items[0].GetPredictedRating() != 3 ||
		items[1].GetSource() != usherv1.Source_SOURCE_UNKNOWN || items[1].PredictedRating != nil {
		t.Errorf("an unknown candidate should come last and be marked: %v", items)
	}
}

func TestMeasureError(t *testing.T) {
	s := shop(t)
	rated := func(user, item string, rating float32) *usherv1.ObservedRating {
		return &usherv1.ObservedRating{UserId: user, ItemId: item, Rating: &rating}
	}
	// Ann's rating of a was trained on. The others miss 3 by 2, 1 and 0.
	reply := must(s.MeasureError(t.Context(), &usherv1.MeasureErrorRequest{Model: "three", Ratings: []*usherv1.ObservedRating{
		rated("ann", "c", 5), rated("ann", "a", 1), rated("ann", "d", 2), rated("ann", "e", 3),
	}}))
	if reply.GetCount() != 3 || reply.GetSkippedCount() != 1 || reply.GetFallbackCount() != 0 ||
		reply.GetMae() != 1 || math.Abs(reply.GetRmse()-math.Sqrt(5.0/3)) > 1e-12 {
		t.Errorf("got %v", reply)
	}
	// The seven ratings add up to 21, so a stranger's rating of an unknown item is predicted as 3.
	reply = must(s.MeasureError(t.Context(), &usherv1.MeasureErrorRequest{Ratings: []*usherv1.ObservedRating{rated("x", "y", 5)}}))
	if reply.GetFallbackCount() != 1 || reply.GetRmse() != 2 {
		t.Errorf("for strangers, got %v", reply)
	}
	reply = must(s.MeasureError(t.Context(), &usherv1.MeasureErrorRequest{Ratings: []*usherv1.ObservedRating{rated("ann", "a", 5)}}))
	if reply.Rmse != nil || reply.Mae != nil || reply.GetModel() != "baseline" {
		t.Errorf("with nothing to measure, got %v", reply)
	}
}

func TestGetSnapshot(t *testing.T) {
	got := must(shop(t).GetSnapshot(t.Context(), &usherv1.GetSnapshotRequest{}))
	if got.GetUserCount() != 2 || got.GetItemCount() != 6 || got.GetRatingCount() != 7 || got.GetTagCount() != 7 ||
		got.GetScale().GetMin() != 1 || got.GetScale().GetMax() != 5 || got.GetNewestRatingTime().GetSeconds() != 300 ||
		got.GetDefaultPredictModel() != "baseline" || got.GetSnapshotId() == "" {
		t.Errorf("got %v", got)
	}
	last := got.GetModels()[len(got.GetModels())-1]
	if last.GetName() != "three" || last.GetKind() != usherv1.ModelKind_MODEL_KIND_RATING || last.GetRmse() != nil {
		t.Errorf("the last model is %v", last)
	}
}

func TestListIdsMergesItemsAddedAfterTraining(t *testing.T) {
	snap := servicetest.Snapshot(t, 1)
	want := []string{"a", "i15a", "z"}
	snap.Data = snap.Data.WithItems([]dataset.Item{{ID: "z"}, {ID: "a"}, {ID: "i15a"}})
	for i := range servicetest.Items {
		want = append(want, fmt.Sprint("i", i+1))
	}
	slices.Sort(want)
	s := serve(t, snap)
	var got []string
	for after, more := "", true; more; after = got[len(got)-1] {
		reply := must(s.ListIds(t.Context(), &usherv1.ListIdsRequest{Kind: usherv1.IdKind_ID_KIND_ITEM, Count: 3, AfterId: after}))
		got, more = append(got, reply.GetIds()...), reply.GetMore()
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCallsThatCannotBeAnswered(t *testing.T) {
	var b dataset.Builder
	b.AddEvent("ann", "a", 1, dataset.NoTime)
	b.AddEvent("bob", "b", 1, dataset.NoTime)
	events, _ := b.Build(nil)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for want, c := range map[codes.Code]struct {
		service *service.Service
		ctx     context.Context
	}{
		codes.Unavailable:        {service.New(func() *engine.Engine { return nil }), t.Context()},
		codes.FailedPrecondition: {serve(t, servicetest.Train(t, events, "popular")), t.Context()},
		codes.Canceled:           {shop(t), cancelled},
	} {
		_, predictErr := c.service.Predict(c.ctx, &usherv1.PredictRequest{ItemIds: []string{"a"}})
		_, measureErr := c.service.MeasureError(c.ctx, &usherv1.MeasureErrorRequest{
			Ratings: []*usherv1.ObservedRating{{UserId: "ann", ItemId: "a", Rating: new(float32(3))}},
		})
		if status.Code(predictErr) != want || status.Code(measureErr) != want {
			t.Errorf("got %v and %v, want %v", predictErr, measureErr, want)
		}
	}
}
