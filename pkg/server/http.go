package server

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/pprof" //nolint:gosec // mounted only on request, and behind the credentials
	"time"

	gateway "github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/server/telemetry"
	"github.com/usher-rec/usher/pkg/service"
)

// routes maps each pattern of proto/usher/v1/http.yaml to its RPC.
func routes() map[string]string {
	return map[string]string{
		"POST /v1/predict":       "Predict",
		"POST /v1/recommend":     "Recommend",
		"POST /v1/similar-items": "SimilarItems",
		"POST /v1/measure-error": "MeasureError",
		"POST /v1/list-ids":      "ListIds",
		"GET /v1/snapshot":       "GetSnapshot",
	}
}

func (s *Server) newHTTP() (*http.Server, error) {
	api := newJSONAPI()
	if err := usherv1.RegisterRecommenderServiceHandlerServer(context.Background(), api.ServeMux, s.guarded); err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	for pattern, method := range routes() {
		mux.Handle(pattern, s.route(api, s.metrics.Method("http", method)))
	}
	mux.Handle("GET /metrics", s.metrics.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "alive") })
	mux.HandleFunc("GET /readyz", s.serveReadiness)
	if s.options.Profiling {
		for name, profile := range map[string]http.HandlerFunc{"": pprof.Index, "profile": pprof.Profile, "trace": pprof.Trace} {
			mux.HandleFunc("GET /debug/pprof/"+name, func(w http.ResponseWriter, r *http.Request) {
				if err := s.authoriseHTTP(r); err != nil {
					api.fail(w, r, err)
					return
				}
				profile(w, r)
			})
		}
	}
	var origins http.CrossOriginProtection
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Content-Type-Options", "nosniff")
			if !s.guard.AllowsHost(r.Host) {
				api.fail(w, r, service.Failure(codes.PermissionDenied, "FOREIGN_HOST",
					"a server without credentials answers only when the Host is loopback, unless it has --allow-anonymous"))
			} else if err := origins.Check(r); err != nil {
				api.fail(w, r, service.Failure(codes.PermissionDenied, "FOREIGN_ORIGIN", err.Error()))
			} else {
				mux.ServeHTTP(w, r)
			}
		}),
		TLSConfig:         s.guard.TLS("h2", "http/1.1"),
		ReadHeaderTimeout: handshakeTimeout, ReadTimeout: transferTimeout, WriteTimeout: transferTimeout,
		IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(s.options.Log.Handler(), slog.LevelDebug), // mostly failed handshakes
	}, nil
}

func (s *Server) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	switch {
	case s.draining.Load():
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	case s.engine.Load() == nil:
		http.Error(w, "no snapshot is loaded yet", http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ready")
	}
}

func (s *Server) authoriseHTTP(r *http.Request) error {
	var chains [][]*x509.Certificate
	if r.TLS != nil {
		chains = r.TLS.VerifiedChains
	}
	return s.allow(r.Header.Values("Authorization"), chains)
}

func (s *Server) route(api jsonAPI, metrics *telemetry.Method) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		start, reply := time.Now(), &codedWriter{ResponseWriter: w}
		err := s.authoriseHTTP(r)
		if err == nil {
			err = readRequest(w, r)
		}
		if err == nil {
			api.ServeHTTP(reply, r)
		} else {
			api.fail(reply, r, err)
		}
		metrics.Observe(reply.code, time.Since(start))
	}
}

// readRequest buffers the body, so that one too large gets the code that gRPC gives.
func readRequest(w http.ResponseWriter, r *http.Request) error {
	if r.URL.RawQuery != "" { // the gateway would ignore it
		return status.Error(codes.InvalidArgument, "fields go in the JSON body, not in the URL's query")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, service.MaxRequestBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return status.Errorf(codes.ResourceExhausted, "the request is larger than the limit of %d bytes", service.MaxRequestBytes)
	}
	if err != nil {
		return status.Errorf(codes.InvalidArgument, "reading the request: %v", err)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return nil
}

// codedWriter learns the status code of a reply, which its HTTP status does not always tell.
type codedWriter struct {
	http.ResponseWriter
	code codes.Code
}

// jsonAPI turns JSON requests into calls.
type jsonAPI struct {
	*gateway.ServeMux
	json gateway.Marshaler
}

func newJSONAPI() jsonAPI {
	json := wholeBody{&gateway.JSONPb{MarshalOptions: protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}}}
	return jsonAPI{json: json, ServeMux: gateway.NewServeMux(
		gateway.WithMarshalerOption(gateway.MIMEWildcard, json), gateway.WithErrorHandler(writeError),
		gateway.WithDisablePathLengthFallback(),
		gateway.WithIncomingHeaderMatcher(func(string) (string, bool) { return "", false }),
	)}
}

func (api jsonAPI) fail(w http.ResponseWriter, r *http.Request, err error) {
	ctx := gateway.NewServerMetadataContext(r.Context(), gateway.ServerMetadata{})
	writeError(ctx, api.ServeMux, api.json, w, r, err)
}

func writeError(ctx context.Context, mux *gateway.ServeMux, json gateway.Marshaler, w http.ResponseWriter, r *http.Request, err error) {
	code := status.Code(err)
	if coded, ok := w.(*codedWriter); ok {
		coded.code = code
	}
	if code == codes.ResourceExhausted { // the gateway's 429 would invite a retry
		err = &gateway.HTTPStatusError{HTTPStatus: http.StatusRequestEntityTooLarge, Err: err}
	}
	gateway.DefaultHTTPErrorHandler(ctx, mux, json, bearerChallenge{w}, r, err)
}

// bearerChallenge replaces the gateway's WWW-Authenticate header, which is the error's text.
type bearerChallenge struct{ http.ResponseWriter }

func (w bearerChallenge) WriteHeader(code int) {
	if code == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.ResponseWriter.WriteHeader(code)
}

// wholeBody reads a body as one message. The gateway's own decoder scans it twice, and ignores
// whatever follows the first value.
type wholeBody struct{ *gateway.JSONPb }

func (wholeBody) NewDecoder(r io.Reader) gateway.Decoder {
	return gateway.DecoderFunc(func(message any) error {
		body, err := io.ReadAll(r)
		if err != nil || len(body) == 0 {
			return err
		}
		return protojson.Unmarshal(body, message.(proto.Message))
	})
}
