package server

import (
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/pprof"

	"google.golang.org/grpc/codes"

	"github.com/usher-rec/usher/pkg/service"
)

func (s *Server) newHTTP() *http.Server {
	mux := http.NewServeMux()
	s.addRoutes(mux)
	mux.Handle("GET /metrics", s.metrics.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "alive") })
	mux.HandleFunc("GET /readyz", s.serveReadiness)
	if s.options.Profiling {
		for name, profile := range map[string]http.HandlerFunc{"": pprof.Index, "profile": pprof.Profile, "trace": pprof.Trace} {
			mux.HandleFunc("GET /debug/pprof/"+name, func(w http.ResponseWriter, r *http.Request) {
				if err := s.authoriseHTTP(r); err != nil {
					writeError(w, err)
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
				writeError(w, service.Failure(codes.PermissionDenied, "FOREIGN_HOST",
					"a server without credentials answers only when the Host is loopback, unless it has --allow-anonymous"))
			} else if err := origins.Check(r); err != nil {
				writeError(w, service.Failure(codes.PermissionDenied, "FOREIGN_ORIGIN", err.Error()))
			} else {
				mux.ServeHTTP(w, r)
			}
		}),
		TLSConfig:         s.guard.TLS("h2", "http/1.1"),
		ReadHeaderTimeout: handshakeTimeout, ReadTimeout: transferTimeout, WriteTimeout: transferTimeout,
		IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(s.options.Log.Handler(), slog.LevelDebug), // mostly failed handshakes
	}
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
