package server_test

import (
	"crypto/tls"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"github.com/usher-rec/usher/internal/testca"
	"github.com/usher-rec/usher/pkg/server"
	"github.com/usher-rec/usher/pkg/server/access"
	"github.com/usher-rec/usher/pkg/service/servicetest"
)

func write(path, content string) { must(0, os.WriteFile(path, []byte(content), 0o600)) }

// wantEverywhere tries every RPC and route that returns data.
func (c caller) wantEverywhere(t *testing.T, who string, want codes.Code) {
	t.Helper()
	results := map[string]error{}
	for i := range methods().Len() {
		method := string(methods().Get(i).Name())
		_, results[method] = c.overGRPC(method, goodRequests()[method])
		_, results[method+" over HTTP"] = c.overHTTP(method, goodRequests()[method])
	}
	for _, version := range []string{"v1", "v1alpha"} { // their messages are the same on the wire
		method := "/grpc.reflection." + version + ".ServerReflection/ServerReflectionInfo"
		stream := must(c.conn.NewStream(c.ctx, &reflectionv1.ServerReflection_ServiceDesc.Streams[0], method))
		_ = stream.SendMsg(&reflectionv1.ServerReflectionRequest{MessageRequest: &reflectionv1.ServerReflectionRequest_ListServices{}})
		_ = stream.CloseSend()
		results[method] = stream.RecvMsg(&reflectionv1.ServerReflectionResponse{})
	}
	for name, err := range results {
		if status.Code(err) != want {
			t.Errorf("%s, %s: got %v, want %v", who, name, err, want)
		}
	}
	if code, _ := c.get("/debug/pprof/heap"); (code == http.StatusOK) != (want == codes.OK) {
		t.Errorf("%s: profiling gave %d", who, code)
	}
	for _, open := range []string{"/healthz", "/readyz", "/metrics"} {
		if code, _ := c.get(open); code != http.StatusOK {
			t.Errorf("%s: %s gave %d", who, open, code)
		}
	}
	if c.health() != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Errorf("%s: not healthy", who)
	}
}

func TestTokens(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "tokens")
	write(file, "\ufefffirst-secret\r\n# next month's\r\n\r\n second-secret ")
	r := start(t, servicetest.Snapshot(t, 1), func(o *server.Options) { o.Access.TokenFile, o.Profiling = file, true })
	c := r.caller(t, nil)
	c.wantEverywhere(t, "no token", codes.Unauthenticated)
	for _, wrong := range []string{"Bearer", "Bearer first", "Bearer first-secret2", "first-secret", "Basic first-secret", "Bearer # next month's"} {
		c.with(wrong).wantEverywhere(t, wrong, codes.Unauthenticated)
	}
	first, third := c.with("Bearer first-secret"), c.with("bearer third-secret")
	first.wantEverywhere(t, "the first token", codes.OK)
	c.with("Bearer second-secret").wantEverywhere(t, "the second token", codes.OK)

	write(file, "third-secret\n")
	eventually(t, "the new token works", func() bool { return third.predictBy(third.ctx, "") == nil })
	first.wantEverywhere(t, "a withdrawn token", codes.Unauthenticated)

	write(file, "\n")
	eventually(t, "the empty file is noticed", func() bool { return strings.Contains(r.log.String(), "holds no token") })
	third.wantEverywhere(t, "the last good token", codes.OK)
	c.wantEverywhere(t, "no token, and an empty file", codes.Unauthenticated)
	c.wantMetrics(t, "usher_credentials_stale 1")
	if log := r.log.String(); strings.Contains(log, "-secret") || strings.Contains(log, "stranger") {
		t.Errorf("the log holds a token or a user:\n%s", log)
	}
}

func TestClientCertificates(t *testing.T) {
	t.Parallel()
	old, renewed := testca.New(t), testca.New(t)
	files := access.Options{ClientCAFile: filepath.Join(t.TempDir(), "ca.pem")}
	files.CertFile, files.KeyFile = old.Issue(t)
	write(files.ClientCAFile, string(must(os.ReadFile(old.File))))
	r := start(t, servicetest.Snapshot(t, 1), func(o *server.Options) { o.Access, o.Profiling = files, true })
	callerOf := func(trusts, shows *testca.Authority) caller {
		config := &tls.Config{RootCAs: must(access.ReadAuthorities(trusts.File)).Pool}
		if shows != nil {
			certificate := must(access.ReadKeyPair(shows.Issue(t)))
			config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }
		}
		return r.caller(t, config)
	}
	member := callerOf(old, old)
	member.wantEverywhere(t, "a good certificate", codes.OK)
	callerOf(old, nil).wantEverywhere(t, "no certificate", codes.Unauthenticated)
	for who, c := range map[string]caller{"another authority's certificate": callerOf(old, renewed), "plaintext": r.caller(t, nil)} {
		_, overHTTP := c.overHTTP("GetSnapshot", "")
		if c.predictBy(c.ctx, "") == nil || overHTTP == nil {
			t.Errorf("%s was let in", who)
		}
	}

	certFile, keyFile := renewed.Issue(t)
	for to, from := range map[string]string{files.CertFile: certFile, files.KeyFile: keyFile, files.ClientCAFile: renewed.File} {
		write(to, string(must(os.ReadFile(from))))
	}
	newcomer := callerOf(renewed, renewed)
	eventually(t, "the new certificates work", func() bool {
		_, err := newcomer.overHTTP("GetSnapshot", "")
		return err == nil
	})
	newcomer.wantEverywhere(t, "a new certificate", codes.OK)
	_, overHTTP := member.overHTTP("GetSnapshot", "")
	if overGRPC := member.predictBy(member.ctx, ""); status.Code(overGRPC) != codes.Unauthenticated || overHTTP == nil {
		t.Errorf("an open connection of the withdrawn authority got %v and %v", overGRPC, overHTTP)
	}
}

func TestUnsafeSettingsStopStartUp(t *testing.T) {
	folder := t.TempDir()
	empty, spaced := filepath.Join(folder, "empty"), filepath.Join(folder, "spaced")
	write(empty, "# none yet\n")
	write(spaced, "good\nBearer secret\n")
	cert, key := testca.New(t).Issue(t)
	for says, options := range map[string]access.Options{
		"holds no token":   {TokenFile: empty},
		"line 2":           {TokenFile: spaced},
		"token file: open": {TokenFile: filepath.Join(folder, "missing")},
		"go together":      {CertFile: cert},
		"with key":         {CertFile: cert, KeyFile: empty},
		"needs --tls-cert": {ClientCAFile: cert},
		"holds no PEM":     {CertFile: cert, KeyFile: key, ClientCAFile: empty},
		"contradicts":      {TokenFile: spaced, AllowAnonymous: true},
	} {
		_, err := server.Listen(server.Options{GRPCAddr: "127.0.0.1:0", HTTPAddr: "127.0.0.1:0", Access: options})
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	// The refusal comes before the address is bound. TLS alone identifies no caller.
	for _, addresses := range [][2]string{{":0", "127.0.0.1:0"}, {"127.0.0.1:0", "0.0.0.0:0"}, {"[::]:0", "127.0.0.1:0"}} {
		options := server.DefaultOptions()
		options.GRPCAddr, options.HTTPAddr, options.Access = addresses[0], addresses[1], access.Options{CertFile: cert, KeyFile: key}
		if _, err := server.Listen(options); !errors.Is(err, access.ErrExposed) {
			t.Errorf("%v: got %v", addresses, err)
		}
	}
}

func TestWebPagesCannotReachALoopbackServer(t *testing.T) {
	snap := servicetest.Snapshot(t, 1)
	guarded := start(t, snap, nil).caller(t, nil)
	open := start(t, snap, func(o *server.Options) { o.Access.AllowAnonymous = true }).caller(t, nil)
	ask := func(c caller, host, origin string) int {
		request := c.request(http.MethodPost, "/v1/recommend", "{}")
		request.Host = host // the connection still goes to loopback
		if origin != "" {
			request.Header.Set("Origin", origin)
		}
		code, _, _ := c.send(request)
		return code
	}
	for host, want := range map[string]int{
		"localhost": 200, "LOCALHOST:8981": 200, "127.0.0.1:1": 200, "[::1]:8981": 200,
		"page.example": 403, "localhost.example": 403, "127.0.0.1.example:8981": 403,
	} {
		if got, anonymous := ask(guarded, host, ""), ask(open, host, ""); got != want || anonymous != 200 {
			t.Errorf("Host %s: got %d, want %d; with --allow-anonymous, %d", host, got, want, anonymous)
		}
	}
	if got := ask(guarded, "localhost", "https://page.example"); got != 403 {
		t.Errorf("another origin got %d", got)
	}
}
