package server_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	rpcstatus "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/server"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// patience is far longer than anything takes, even on a loaded machine.
const patience = 30 * time.Second

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

// running is a server on loopback.
type running struct {
	*server.Server
	stop func() error // waits for Serve to return
	log  *lockedBuffer
}

type lockedBuffer struct {
	lock sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.lock.Lock()
	defer b.lock.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.lock.Lock()
	defer b.lock.Unlock()
	return b.text.String()
}

func listen(t *testing.T, change func(*server.Options)) *running {
	t.Helper()
	r := &running{log: new(lockedBuffer)}
	options := server.DefaultOptions()
	options.GRPCAddr, options.HTTPAddr, options.MaxWait, options.StopTimeout = "127.0.0.1:0", "127.0.0.1:0", patience, patience
	options.Log = slog.New(slog.NewTextHandler(r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	if change != nil {
		change(&options)
	}
	r.Server = must(server.Listen(options))
	return r
}

func (r *running) serve(t *testing.T) *running {
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- r.Serve(ctx) }()
	r.stop = sync.OnceValue(func() error {
		cancel()
		return <-served
	})
	t.Cleanup(func() {
		if err := r.stop(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func start(t *testing.T, snap *snapshot.Snapshot, change func(*server.Options)) *running {
	t.Helper()
	r := listen(t, change).serve(t)
	if err := r.Use(t.Context(), snap); err != nil {
		t.Fatal(err)
	}
	return r
}

// caller reaches a server over both transports, with one set of credentials.
type caller struct {
	usherv1.RecommenderServiceClient
	ctx           context.Context
	conn          *grpc.ClientConn
	http          *http.Client
	url           string
	authorization string
}

func (r *running) caller(t *testing.T, config *tls.Config) caller {
	transport, scheme := insecure.NewCredentials(), "http://"
	if config != nil {
		transport, scheme = credentials.NewTLS(config), "https://"
	}
	c := caller{ctx: t.Context(), url: scheme + r.HTTPAddr(), http: &http.Client{Transport: &http.Transport{TLSClientConfig: config}}}
	c.conn = must(grpc.NewClient(r.GRPCAddr(), grpc.WithTransportCredentials(transport)))
	c.RecommenderServiceClient = usherv1.NewRecommenderServiceClient(c.conn)
	t.Cleanup(func() {
		c.http.CloseIdleConnections()
		_ = c.conn.Close()
	})
	return c
}

func (c caller) with(authorization string) caller {
	c.authorization, c.ctx = authorization, metadata.AppendToOutgoingContext(c.ctx, "authorization", authorization)
	return c
}

func methods() protoreflect.MethodDescriptors {
	return usherv1.File_usher_v1_recommender_proto.Services().Get(0).Methods()
}

// overGRPC and overHTTP make one call, with the request written as JSON.
func (c caller) overGRPC(method, body string) (proto.Message, error) {
	described := methods().ByName(protoreflect.Name(method))
	request, reply := dynamicpb.NewMessage(described.Input()), dynamicpb.NewMessage(described.Output())
	if err := protojson.Unmarshal([]byte(body), request); err != nil {
		panic(err)
	}
	return reply, c.conn.Invoke(c.ctx, "/usher.v1.RecommenderService/"+method, request, reply)
}

func (c caller) overHTTP(method, body string) (proto.Message, error) {
	verb, path := documentedRoute(method)
	code, text, err := c.send(c.request(verb, path, body))
	if err != nil {
		return nil, err
	}
	reply := dynamicpb.NewMessage(methods().ByName(protoreflect.Name(method)).Output())
	if code == http.StatusOK {
		return reply, protojson.Unmarshal([]byte(text), reply)
	}
	var failure rpcstatus.Status
	if err := protojson.Unmarshal([]byte(text), &failure); err != nil {
		return nil, err
	}
	return reply, status.ErrorProto(&failure)
}

// documentedRoute looks an RPC up in the OpenAPI file, so every test over HTTP checks that file too.
func documentedRoute(method string) (verb, path string) {
	var file struct {
		Paths map[string]map[string]struct{ OperationID string }
	}
	must(0, json.Unmarshal(must(os.ReadFile("../../api/usher/v1/recommender.swagger.json")), &file))
	for path, operations := range file.Paths {
		for verb, operation := range operations {
			if operation.OperationID == "RecommenderService_"+method {
				return strings.ToUpper(verb), path
			}
		}
	}
	panic("the OpenAPI file lacks " + method)
}

func (c caller) request(verb, path, body string) *http.Request {
	request := must(http.NewRequestWithContext(c.ctx, verb, c.url+path, bytes.NewReader([]byte(body))))
	if c.authorization != "" {
		request.Header.Set("Authorization", c.authorization)
	}
	return request
}

func (c caller) send(request *http.Request) (code int, body string, err error) {
	reply, err := c.http.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	return reply.StatusCode, string(text), err
}

// get returns the code 0 if there is no answer.
func (c caller) get(path string) (code int, body string) {
	code, body, _ = c.send(c.request(http.MethodGet, path, ""))
	return code, body
}

func (c caller) wantMetrics(t *testing.T, lines ...string) {
	t.Helper()
	_, metrics := c.get("/metrics")
	for _, line := range lines {
		if !strings.Contains(metrics, "\n"+line+"\n") {
			t.Errorf("/metrics lacks %s", line)
		}
	}
}

// goodRequests has a request that succeeds for each RPC.
func goodRequests() map[string]string {
	return map[string]string{
		"Predict":      `{"user_id": "u1", "item_ids": ["i1", "new"], "recent_ratings": [{"item_id": "i2", "rating": 4.5}]}`,
		"Recommend":    `{"userId": "u1", "count": 0, "include_reasons": true, "filter": {"none_tags": ["genre:Drama"]}}`,
		"SimilarItems": `{"item_ids": ["i1", "i2"], "count": 3}`,
		"MeasureError": `{"ratings": [{"user_id": "stranger", "item_id": "i1", "rating": 2}]}`,
		"ListIds":      `{"kind": "ID_KIND_USER"}`,
		"GetSnapshot":  `{}`,
	}
}
