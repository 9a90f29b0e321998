package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	gateway "github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/service"
)

// addRoutes serves each RPC as JSON, through the handler that was generated for gRPC.
func (s *Server) addRoutes(mux *http.ServeMux) {
	patterns := map[string]string{ // as in proto/usher/v1/http.yaml
		"Predict":      "POST /v1/predict",
		"Recommend":    "POST /v1/recommend",
		"SimilarItems": "POST /v1/similar-items",
		"MeasureError": "POST /v1/measure-error",
		"ListIds":      "POST /v1/list-ids",
		"GetSnapshot":  "GET /v1/snapshot",
	}
	for _, method := range usherv1.RecommenderService_ServiceDesc.Methods {
		metrics := s.metrics.Method("http", method.MethodName)
		mux.HandleFunc(patterns[method.MethodName], func(w http.ResponseWriter, r *http.Request) {
			start := time.Now()
			reply, err := s.answerJSON(w, r, method.Handler)
			metrics.Observe(status.Code(err), time.Since(start))
			if err != nil {
				writeError(w, err)
				return
			}
			writeJSON(w, http.StatusOK, reply.(proto.Message))
		})
	}
}

func (s *Server) answerJSON(w http.ResponseWriter, r *http.Request, handler grpc.MethodHandler) (any, error) {
	if err := s.authoriseHTTP(r); err != nil {
		return nil, err
	}
	if r.URL.RawQuery != "" {
		return nil, malformed("fields go in the JSON body, not in the URL's query")
	}
	ctx := r.Context()
	if header := r.Header.Get("Grpc-Timeout"); header != "" {
		timeout, err := parseTimeout(header)
		if err != nil {
			return nil, err
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, service.MaxRequestBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, status.Errorf(codes.ResourceExhausted, "the request is over the limit of %d bytes", service.MaxRequestBytes)
	}
	if err != nil {
		return nil, malformed(err.Error())
	}
	if len(body) == 0 {
		body = []byte("{}")
	}
	return s.answer(ctx, handler, body, protojson.Unmarshal)
}

// parseTimeout reads gRPC's form of a timeout: digits and a unit.
func parseTimeout(header string) (time.Duration, error) {
	last := len(header) - 1
	unit := map[byte]time.Duration{
		'H': time.Hour, 'M': time.Minute, 'S': time.Second, 'm': time.Millisecond, 'u': time.Microsecond, 'n': time.Nanosecond,
	}[header[last]]
	count, err := strconv.ParseUint(header[:last], 10, 32)
	if err != nil || unit == 0 {
		return 0, malformed("Grpc-Timeout is not a number and a unit, such as 100m for 100 milliseconds")
	}
	return time.Duration(min(count, uint64(24*time.Hour/unit))) * unit, nil
}

func writeError(w http.ResponseWriter, err error) {
	failure := status.Convert(err)
	code := gateway.HTTPStatusFromCode(failure.Code())
	switch failure.Code() {
	case codes.ResourceExhausted: // the usual 429 would invite a retry
		code = http.StatusRequestEntityTooLarge
	case codes.Unauthenticated:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	writeJSON(w, code, failure.Proto())
}

func writeJSON(w http.ResponseWriter, code int, message proto.Message) {
	body, err := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(message)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(append(body, '\n')) // fails only if the caller has gone
}
