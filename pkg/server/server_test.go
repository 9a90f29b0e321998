package server_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/server"
	"github.com/usher-rec/usher/pkg/service/servicetest"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/store"
)

func (c caller) health() grpc_health_v1.HealthCheckResponse_ServingStatus {
	request := &grpc_health_v1.HealthCheckRequest{Service: "usher.v1.RecommenderService"}
	return must(grpc_health_v1.NewHealthClient(c.conn).Check(c.ctx, request)).GetStatus()
}

func (c caller) predictBy(ctx context.Context, model string) error {
	_, err := c.Predict(ctx, &usherv1.PredictRequest{UserId: "u1", ItemIds: []string{"i1"}, Model: model})
	return err
}

// withStuckModel adds "stuck", whose calls are counted and then wait for release.
func withStuckModel(t *testing.T) (snap *snapshot.Snapshot, entered *atomic.Int32, release func()) {
	snap, entered = servicetest.Snapshot(t, 1), new(atomic.Int32)
	ctx, release := context.WithCancel(t.Context())
	servicetest.AddModel(snap, "stuck", func() float32 {
		entered.Add(1)
		<-ctx.Done()
		return 3
	})
	return snap, entered, release
}

func TestFollowsAStore(t *testing.T) {
	from, options := must(store.Open(t.TempDir())), store.DefaultFollowOptions()
	options.Poll, options.Log = 10*time.Millisecond, slog.New(slog.DiscardHandler)
	r := listen(t, nil)
	r.Follow(from, options)
	c := r.serve(t).caller(t, nil)

	alive, _ := c.get("/healthz")
	ready, _ := c.get("/readyz")
	err := c.predictBy(c.ctx, "")
	if alive != 200 || ready != 503 || c.health() != grpc_health_v1.HealthCheckResponse_NOT_SERVING || status.Code(err) != codes.Unavailable {
		t.Errorf("on an empty store: /healthz %d, /readyz %d, health %v, Predict %v", alive, ready, c.health(), err)
	}
	c.wantMetrics(t, "usher_ready 0")

	awaitMetric := func(line string) {
		eventually(t, line, func() bool {
			_, metrics := c.get("/metrics")
			return strings.Contains(metrics, line)
		})
	}
	for seed := range uint64(2) {
		must(from.Publish(c.ctx, servicetest.Snapshot(t, seed), store.PublishOptions{Channel: store.DefaultChannel, Force: true}))
		awaitMetric(fmt.Sprintf(`snapshot="seed-%d"`, seed))
	}
	<-r.Ready()
	if ready, _ := c.get("/readyz"); ready != 200 || c.health() != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Errorf("with a snapshot: /readyz %d, health %v", ready, c.health())
	}
	must(from.Rollback(c.ctx, store.DefaultChannel, "", "a test"))
	awaitMetric(`usher_snapshot_swaps_total{channel="stable"} 3`)
	c.wantMetrics(t, "usher_ready 1", `usher_channel_held{channel="stable"} 1`, `usher_channel_behind{channel="stable"} 0`)
}

func TestSwapsLoseNoCallAndMixNoSnapshots(t *testing.T) {
	snaps := []*snapshot.Snapshot{servicetest.Snapshot(t, 0), servicetest.Snapshot(t, 1)}
	r := start(t, snaps[0], nil)
	c, request := r.caller(t, nil), &usherv1.RecommendRequest{UserId: "u1", IncludeReasons: true}
	want := map[string]*usherv1.RecommendResponse{}
	for _, snap := range snaps {
		must(0, r.Use(c.ctx, snap))
		want[snap.Manifest.ID] = must(c.Recommend(c.ctx, request))
	}
	series := func() int {
		_, metrics := c.get("/metrics")
		return strings.Count(metrics, "\nusher_")
	}
	before := series()

	var callers sync.WaitGroup
	var done atomic.Bool
	var answered atomic.Int64
	for range 8 {
		callers.Go(func() {
			for ; !done.Load(); answered.Add(1) {
				reply, err := c.Recommend(c.ctx, request)
				if err == nil {
					reply.SnapshotId, _, _ = strings.Cut(reply.GetSnapshotId(), "/")
				}
				if err != nil || !proto.Equal(reply, want[reply.GetSnapshotId()]) {
					t.Errorf("got %v, %v", reply, err)
				}
			}
		})
	}
	for swap := range 200 {
		renamed := *snaps[swap%2]
		renamed.Manifest.ID += fmt.Sprint("/", swap)
		must(0, r.Use(c.ctx, &renamed))
		for seen := answered.Load(); answered.Load() == seen; {
			time.Sleep(50 * time.Microsecond)
		}
	}
	done.Store(true)
	callers.Wait()
	if after := series(); after != before {
		t.Errorf("%d series became %d", before, after)
	}
}

func TestAnswerAndLiveErrorMetrics(t *testing.T) {
	snap := servicetest.Snapshot(t, 1)
	servicetest.AddModel(snap, "three", func() float32 { return 3 })
	c := start(t, snap, nil).caller(t, nil)
	unseen := must(c.Recommend(c.ctx, &usherv1.RecommendRequest{UserId: "u1", Model: "three", Count: 2})).GetItems()
	must(c.overHTTP("Predict", `{"user_id": "u1", "item_ids": ["i1", "a secret", "i2", "i3"], "model": "three"}`))
	must(c.MeasureError(c.ctx, &usherv1.MeasureErrorRequest{Model: "three", Ratings: []*usherv1.ObservedRating{
		{UserId: "u1", ItemId: unseen[0].GetItemId(), Rating: new(float32(5))},
		{UserId: "u1", ItemId: unseen[1].GetItemId(), Rating: new(float32(1))},
	}}))
	_ = c.predictBy(c.ctx, "a secret")
	c.wantMetrics(t,
		`usher_answers_total{method="Recommend",model="three",source="personalised"} 2`,
		`usher_answers_total{method="Predict",model="three",source="personalised"} 3`,
		`usher_answers_total{method="Predict",model="three",source="user_average"} 1`,
		`usher_live_ratings_total{model="three"} 2`,
		`usher_live_squared_error_total{model="three"} 8`,
		`usher_live_absolute_error_total{model="three"} 4`,
		`usher_requests_total{code="InvalidArgument",method="Predict",transport="grpc"} 1`,
		`usher_request_duration_seconds_count{method="Predict",transport="http"} 1`,
		fmt.Sprintf(`usher_snapshot_entries{kind="ratings"} %d`, servicetest.Ratings),
	)
	if _, metrics := c.get("/metrics"); strings.Contains(metrics, "secret") {
		t.Error("a caller's text reached /metrics")
	}
}

func TestAPanicFailsOneCall(t *testing.T) {
	snap := servicetest.Snapshot(t, 1)
	servicetest.AddModel(snap, "broken", func() float32 { panic("about a private user") })
	r := start(t, snap, nil)
	c, rounds := r.caller(t, nil), 2*runtime.GOMAXPROCS(0) // enough to use up every slot, if they leaked
	for range rounds {
		_, overHTTP := c.overHTTP("Recommend", `{"user_id": "u1", "model": "broken"}`)
		if overGRPC := c.predictBy(c.ctx, "broken"); status.Code(overGRPC) != codes.Internal || status.Code(overHTTP) != codes.Internal {
			t.Fatalf("got %v and %v", overGRPC, overHTTP)
		}
	}
	if err := c.predictBy(c.ctx, ""); err != nil {
		t.Error(err)
	}
	c.wantMetrics(t, fmt.Sprint("usher_panics_total ", 2*rounds))
	if log := r.log.String(); !strings.Contains(log, "scripted.Score") || strings.Contains(log, "private") {
		t.Errorf("the log should have the stack and not the panic's text:\n%s", log)
	}
}

func TestShedsWhenEveryCoreIsBusy(t *testing.T) {
	snap, entered, release := withStuckModel(t)
	c := start(t, snap, func(o *server.Options) { o.MaxWait = 20 * time.Millisecond }).caller(t, nil)
	slots := 2 * runtime.GOMAXPROCS(0)
	results := make(chan error, slots)
	for range slots {
		go func() { results <- c.predictBy(c.ctx, "stuck") }()
	}
	eventually(t, "every slot is taken", func() bool { return int(entered.Load()) == slots })

	_, overHTTP := c.overHTTP("Recommend", `{}`)
	if overGRPC := c.predictBy(c.ctx, ""); status.Code(overGRPC) != codes.Unavailable || status.Code(overHTTP) != codes.Unavailable {
		t.Errorf("got %v and %v", overGRPC, overHTTP)
	}
	if code, _ := c.get("/readyz"); code != http.StatusOK || c.health() != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Error("health checks should not wait for a slot")
	}
	c.wantMetrics(t, "usher_shed_requests_total 2")
	release()
	for range slots {
		must(0, <-results)
	}
	must(0, c.predictBy(c.ctx, ""))
}

func TestStopFinishesCallsDespiteAHealthWatch(t *testing.T) {
	snap, entered, release := withStuckModel(t)
	r := start(t, snap, nil)
	c := r.caller(t, nil)
	watch := must(grpc_health_v1.NewHealthClient(c.conn).Watch(c.ctx, &grpc_health_v1.HealthCheckRequest{}))
	must(watch.Recv())
	results := make(chan error, 3)
	go func() { results <- c.predictBy(c.ctx, "stuck") }()
	go func() {
		_, err := c.overHTTP("Recommend", `{"user_id": "u1", "model": "stuck"}`)
		results <- err
	}()
	eventually(t, "both calls are in flight", func() bool { return entered.Load() == 2 })

	go func() { results <- r.stop() }()
	var err error
	for err == nil {
		_, err = watch.Recv()
	}
	if status.Code(err) != codes.Unavailable || len(results) > 0 {
		t.Errorf("the watch ended with %v, and %d others ended too soon", err, len(results))
	}
	release()
	for range 3 {
		must(0, <-results)
	}
	if strings.Contains(r.log.String(), "cutting off") {
		t.Error("the server waited for its stop timeout")
	}
}

func TestStopGivesUpOnAStuckCall(t *testing.T) {
	snap, entered, _ := withStuckModel(t)
	r := start(t, snap, func(o *server.Options) { o.StopTimeout = 20 * time.Millisecond })
	c, result := r.caller(t, nil), make(chan error)
	go func() { result <- c.predictBy(c.ctx, "stuck") }()
	eventually(t, "the call is in flight", func() bool { return entered.Load() == 1 })
	must(0, r.stop())
	if err := <-result; status.Code(err) != codes.Unavailable {
		t.Errorf("got %v", err)
	}
}

func TestADrainingServerIsUnreadyButAnswers(t *testing.T) {
	t.Parallel()
	r := start(t, servicetest.Snapshot(t, 1), func(o *server.Options) { o.DrainDelay = 4 * time.Second })
	c := r.caller(t, nil)
	go r.stop() //nolint:errcheck // the cleanup reports it
	eventually(t, "the server is unready", func() bool { return c.health() == grpc_health_v1.HealthCheckResponse_NOT_SERVING })
	if code, body := c.get("/readyz"); code != http.StatusServiceUnavailable {
		t.Errorf("/readyz gave %d %s", code, body)
	}
	must(0, c.predictBy(c.ctx, ""))
}
