package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"pgregory.net/rapid"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/service"
	"github.com/usher-rec/usher/pkg/service/servicetest"
)

func TestPagesJoinUpAcrossReplicas(t *testing.T) {
	snap := servicetest.Snapshot(t, 1)
	var grouped []dataset.Item
	for i := range servicetest.Items {
		grouped = append(grouped, dataset.Item{ID: fmt.Sprint("i", i+1), Group: fmt.Sprint(i / 2)})
	}
	snap.Data = snap.Data.WithItems(grouped)
	replicas, ctx := []*service.Service{serve(t, snap), serve(t, snap)}, t.Context()
	anyItem := rapid.Map(rapid.IntRange(1, servicetest.Items+10), func(i int) string { return fmt.Sprint("i", i) })

	rapid.Check(t, func(t *rapid.T) {
		filter := &usherv1.Filter{ExcludeItemIds: rapid.SliceOfN(anyItem, 0, 20).Draw(t, "exclude")}
		if rapid.Bool().Draw(t, "restricted") {
			filter.Only = &usherv1.AllowList{ItemIds: rapid.SliceOfN(anyItem, 0, 40).Draw(t, "only")}
		}
		user, seeds := fmt.Sprint("u", rapid.IntRange(0, servicetest.Users).Draw(t, "user")), rapid.SliceOfN(anyItem, 0, 2).Draw(t, "seeds")
		page := func(count int32, token string) ([]string, string) {
			s := rapid.SampledFrom(replicas).Draw(t, "replica")
			if len(seeds) > 0 {
				reply := must(s.SimilarItems(ctx, &usherv1.SimilarItemsRequest{ItemIds: seeds, Filter: filter, Count: count, PageToken: token}))
				return idsOf(reply.GetItems()), reply.GetNextPageToken()
			}
			reply := must(s.Recommend(ctx, &usherv1.RecommendRequest{UserId: user, Filter: filter, Count: count, PageToken: token}))
			return idsOf(reply.GetItems()), reply.GetNextPageToken()
		}
		want, _ := page(service.MaxCount, "")
		got, token := page(1, "")
		for token != "" {
			var ids []string
			if ids, token = page(rapid.Int32Range(1, 12).Draw(t, "count"), token); len(ids) == 0 {
				t.Fatal("a token led to an empty page")
			}
			got = append(got, ids...)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("the pages give %v, and the long list is %v", got, want)
		}
	})
}

func TestPagesGoOnAfterASwap(t *testing.T) {
	services := []*service.Service{serve(t, servicetest.Snapshot(t, 1)), serve(t, servicetest.Snapshot(t, 2))}
	request := &usherv1.RecommendRequest{UserId: "u1", Count: 7, IncludeSeen: true}
	var got []string
	for page := 0; page == 0 || request.GetPageToken() != ""; page++ {
		reply := must(services[page%2].Recommend(t.Context(), request))
		got, request.PageToken = append(got, idsOf(reply.GetItems())...), reply.GetNextPageToken()
	}
	slices.Sort(got)
	if len(got) != servicetest.Items || len(slices.Compact(got)) != servicetest.Items {
		t.Errorf("got %v, want each of %d items once", got, servicetest.Items)
	}
}

func TestForeignTokensAreRefused(t *testing.T) {
	s := serve(t, servicetest.Snapshot(t, 1))
	token := must(s.Recommend(t.Context(), &usherv1.RecommendRequest{UserId: "u1"})).GetNextPageToken()
	_, otherUser := s.Recommend(t.Context(), &usherv1.RecommendRequest{UserId: "u2", PageToken: token})
	_, otherCall := s.SimilarItems(t.Context(), &usherv1.SimilarItemsRequest{ItemIds: []string{"u1"}, PageToken: token})
	failures := []error{otherUser, otherCall}
	for cut := 1; cut < len(token); cut++ {
		_, err := s.Recommend(t.Context(), &usherv1.RecommendRequest{UserId: "u1", PageToken: token[:cut]})
		failures = append(failures, err)
	}
	for i, err := range failures {
		if status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), "page_token") {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}

func TestPagingPastTheLimitsIsAnErrorAndNotAnEnd(t *testing.T) {
	s := serve(t, servicetest.Snapshot(t, 1))
	for name, c := range map[string]struct{ candidates, idBytes, count, wantPages int }{
		"depth": {10_500, 8, 5000, 2},
		"bytes": {2000, 1000, 600, 2},
	} {
		only := &usherv1.AllowList{}
		for i := range c.candidates {
			only.ItemIds = append(only.ItemIds, fmt.Sprintf("%0*d", c.idBytes, i))
		}
		request := &usherv1.RecommendRequest{Count: int32(c.count), Filter: &usherv1.Filter{Only: only}}
		for range c.wantPages {
			request.PageToken = must(s.Recommend(t.Context(), request)).GetNextPageToken()
		}
		if _, err := s.Recommend(t.Context(), request); status.Code(err) != codes.OutOfRange {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
