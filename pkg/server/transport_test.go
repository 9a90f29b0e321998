package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/wrapperspb"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/service/servicetest"
)

func TestBothTransportsGiveTheSameAnswers(t *testing.T) {
	c := start(t, servicetest.Snapshot(t, 1), nil).caller(t, nil)
	for i := range methods().Len() {
		method := string(methods().Get(i).Name())
		want, got := must(c.overGRPC(method, goodRequests()[method])), must(c.overHTTP(method, goodRequests()[method]))
		if diff := cmp.Diff(want, got, protocmp.Transform(), protocmp.IgnoreFields(&usherv1.GetSnapshotResponse{}, "age")); diff != "" {
			t.Errorf("%s (-gRPC +HTTP):\n%s", method, diff)
		}
		c.wantMetrics(t,
			`usher_requests_total{code="OK",method="`+method+`",transport="grpc"} 1`,
			`usher_requests_total{code="OK",method="`+method+`",transport="http"} 1`)
	}
	if reply := must(c.Recommend(c.ctx, &usherv1.RecommendRequest{})); len(reply.GetItems()) != 10 {
		t.Errorf("a count of 0 gave %d items", len(reply.GetItems()))
	}
	if _, body, _ := c.send(c.request(http.MethodPost, "/v1/recommend", `{"filter": {"only": {}}}`)); !strings.Contains(body, `"items":[]`) {
		t.Errorf("an empty allow-list gave %s", body)
	}
}

func TestBothTransportsNameTheBadField(t *testing.T) {
	c := start(t, servicetest.Snapshot(t, 1), nil).caller(t, nil)
	long := `"` + strings.Repeat("x", 1025) + `"`
	many := func(n int, entry string) string { return "[" + strings.Repeat(entry+",", n-1) + entry + "]" }
	for _, bad := range []struct{ method, body, field string }{
		{"Predict", `{"user_id": "u1"}`, "item_ids"},
		{"Predict", `{"item_ids": ["i1", ""]}`, "item_ids[1]"},
		{"Predict", `{"item_ids": [` + long + `]}`, "item_ids[0]"},
		{"Predict", `{"item_ids": ` + many(10_001, `"i1"`) + `}`, "item_ids"},
		{"Predict", `{"item_ids": ["i1"], "user_id": ` + long + `}`, "user_id"},
		{"Predict", `{"item_ids": ["i1"], "model": "sdv"}`, "model"},
		{"Predict", `{"item_ids": ["i1"], "model": "ease"}`, "model"},
		{"Predict", `{"item_ids": ["i1"], "recent_ratings": [{"item_id": "i1", "rating": "NaN"}]}`, "recent_ratings[0].rating"},
		{"Recommend", `{"count": -1}`, "count"},
		{"Recommend", `{"count": 2147483647}`, "count"},
		{"Recommend", `{"model": ` + long + `}`, "model"},
		{"Recommend", `{"page_token": "!"}`, "page_token"},
		{"Recommend", `{"recent_ratings": [{"item_id": "i1"}, {"item_id": "new", "rating": 6}]}`, "recent_ratings[1].rating"},
		{"Recommend", `{"recent_ratings": [{"item_id": "i1", "rating": 0}]}`, "recent_ratings[0].rating"},
		{"Recommend", `{"recent_ratings": [{"item_id": "i1", "rating": "Infinity"}]}`, "recent_ratings[0].rating"},
		{"Recommend", `{"recent_ratings": [{"rating": 3}]}`, "recent_ratings[0].item_id"},
		{"Recommend", `{"recent_ratings": ` + many(10_001, `{"item_id": "i1"}`) + `}`, "recent_ratings"},
		{"Recommend", `{"filter": {"exclude_item_ids": ` + many(100_001, `"i1"`) + `}}`, "filter.exclude_item_ids"},
		{"Recommend", `{"filter": {"only": {"item_ids": [""]}}}`, "filter.only.item_ids[0]"},
		{"Recommend", `{"filter": {"all_tags": [""]}}`, "filter.all_tags[0]"},
		{"Recommend", `{"filter": {"any_tags": ` + many(1001, `"a"`) + `}}`, "filter.any_tags"},
		{"SimilarItems", `{}`, "item_ids"},
		{"SimilarItems", `{"item_ids": ` + many(1001, `"i1"`) + `}`, "item_ids"},
		{"SimilarItems", `{"item_ids": ["i1"], "count": 10001}`, "count"},
		{"SimilarItems", `{"item_ids": ["i1"], "filter": {"none_tags": [` + long + `]}}`, "filter.none_tags[0]"},
		{"MeasureError", `{}`, "ratings"},
		{"MeasureError", `{"ratings": [{"item_id": "i1", "rating": 3}]}`, "ratings[0].user_id"},
		{"MeasureError", `{"ratings": [{"user_id": "u1", "rating": 3}]}`, "ratings[0].item_id"},
		{"MeasureError", `{"ratings": [{"user_id": "u1", "item_id": "i1"}]}`, "ratings[0].rating"},
		{"MeasureError", `{"ratings": [{"user_id": "u1", "item_id": "i1", "rating": "NaN"}]}`, "ratings[0].rating"},
		{"MeasureError", `{"ratings": [{"user_id": "u1", "item_id": "i1", "rating": 3}], "model": "sdv"}`, "model"},
		{"ListIds", `{}`, "kind"},
	} {
		name := fmt.Sprintf("%s %.90s", bad.method, bad.body)
		_, overGRPC := c.overGRPC(bad.method, bad.body)
		_, overHTTP := c.overHTTP(bad.method, bad.body)
		got := status.Convert(overGRPC)
		if got.Code() != codes.InvalidArgument || !strings.HasPrefix(got.Message(), bad.field+": ") ||
			got.Details()[0].(*errdetails.BadRequest).GetFieldViolations()[0].GetField() != bad.field {
			t.Errorf("%s: got %v, want an error that names %s", name, overGRPC, bad.field)
		}
		if diff := cmp.Diff(got.Proto(), status.Convert(overHTTP).Proto(), protocmp.Transform()); diff != "" {
			t.Errorf("%s (-gRPC +HTTP):\n%s", name, diff)
		}
	}
}

func TestOversizedRequests(t *testing.T) {
	c := start(t, servicetest.Snapshot(t, 1), nil).caller(t, nil)
	body := `{"user_id": "` + strings.Repeat("x", 4<<20) + `"}`
	_, overGRPC := c.overGRPC("Recommend", body)
	_, overHTTP := c.overHTTP("Recommend", body)
	if status.Code(overGRPC) != codes.ResourceExhausted || status.Code(overHTTP) != codes.ResourceExhausted {
		t.Errorf("got %v and %v", overGRPC, overHTTP)
	}
}

func TestUndecodableGRPCRequest(t *testing.T) {
	c := start(t, servicetest.Snapshot(t, 1), nil).caller(t, nil)
	// The bytes land in user_id.
	err := c.conn.Invoke(c.ctx, usherv1.RecommenderService_Recommend_FullMethodName, wrapperspb.Bytes([]byte{0xff}), &usherv1.RecommendResponse{})
	if status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), "UTF-8") {
		t.Errorf("got %v", err)
	}
}

func TestHTTPDeadline(t *testing.T) {
	c := start(t, servicetest.Snapshot(t, 1), nil).caller(t, nil)
	for timeout, want := range map[string]int{"1M": 200, "99999999H": 200, "0m": 504, "100": 400, "-1S": 400, "m": 400} {
		request := c.request(http.MethodPost, "/v1/recommend", "")
		request.Header.Set("Grpc-Timeout", timeout)
		if code, body, _ := c.send(request); code != want {
			t.Errorf("%s: got %d %s", timeout, code, body)
		}
	}
}

func TestHTTPMistakes(t *testing.T) {
	c := start(t, servicetest.Snapshot(t, 1), nil).caller(t, nil)
	for _, mistake := range []struct {
		verb, path, body string
		code             int
		says             string
	}{
		{"POST", "/v1/recommend", `{"filter": {"exclude": ["i1"]}}`, 400, "exclude"},
		{"POST", "/v1/recommend", `{"user_id": 7}`, 400, "userId"},
		{"POST", "/v1/recommend", `{"user_id": "u1"} {"user_id": "u2"}`, 400, "unexpected token"},
		{"POST", "/v1/recommend", `{"recent_ratings": [null]}`, 400, "null"},
		{"POST", "/v1/recommend", "{\"user_id\": \"\xff\"}", 400, "UTF-8"},
		{"POST", "/v1/recommend?user_id=u1", ``, 400, "JSON body"},
		{"GET", "/v1/recommend", ``, 405, ""},
		{"GET", "/v1/nothing", ``, 404, ""},
		{"GET", "/debug/pprof/", ``, 404, ""},
	} {
		code, body, err := c.send(c.request(mistake.verb, mistake.path, mistake.body))
		if code != mistake.code || !strings.Contains(body, mistake.says) {
			t.Errorf("%v: got %d %s, %v", mistake, code, body, err)
		}
	}
	c.wantMetrics(t, `usher_requests_total{code="InvalidArgument",method="Recommend",transport="http"} 6`)
}
