// Package telemetry holds a server's Prometheus metrics. No label takes its value from a caller, and
// the handles that every call uses are resolved beforehand.
package telemetry

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc/codes"

	"github.com/usher-rec/usher/internal/version"
	"github.com/usher-rec/usher/pkg/engine"
)

// Metrics is one server's registry.
type Metrics struct {
	Shed, Panics     prometheus.Counter
	StaleCredentials prometheus.Gauge

	registry  *prometheus.Registry
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	answers
}

// New returns metrics that describe, at each scrape, the snapshot of the engine that current returns.
func New(current func() *engine.Engine) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		snapshotCollector(current),
	)
	with := promauto.With(registry)
	with.NewGauge(prometheus.GaugeOpts{
		Name: "usher_build_info", Help: "The server's version.", ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)
	m := &Metrics{
		registry: registry,
		requests: with.NewCounterVec(prometheus.CounterOpts{
			Name: "usher_requests_total", Help: "Calls that have ended, by gRPC status code.",
		}, []string{"transport", "method", "code"}),
		durations: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "usher_request_duration_seconds", Help: "Time to read, admit and answer a call that succeeded.",
			Buckets: []float64{50e-6, 100e-6, 250e-6, 500e-6, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5},
		}, []string{"transport", "method"}),
		Shed: with.NewCounter(prometheus.CounterOpts{
			Name: "usher_shed_requests_total", Help: "Calls refused because the server was overloaded.",
		}),
		Panics: with.NewCounter(prometheus.CounterOpts{Name: "usher_panics_total", Help: "Calls that panicked."}),
		StaleCredentials: with.NewGauge(prometheus.GaugeOpts{
			Name: "usher_credentials_stale", Help: "1 while a token or certificate file cannot be reloaded.",
		}),
	}
	m.register(with)
	return m
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 16})
}

// Method counts the calls of one RPC over one transport.
type Method struct {
	ok       prometheus.Counter
	byCode   *prometheus.CounterVec
	duration prometheus.Observer
}

// Method returns the handles of one RPC.
func (m *Metrics) Method(transport, name string) *Method {
	byCode := m.requests.MustCurryWith(prometheus.Labels{"transport": transport, "method": name})
	// rate() misses a series' first rise unless it has seen the zero.
	for _, alarming := range []codes.Code{codes.Internal, codes.Unavailable, codes.DeadlineExceeded} {
		byCode.WithLabelValues(alarming.String())
	}
	return &Method{
		ok: byCode.WithLabelValues(codes.OK.String()), byCode: byCode,
		duration: m.durations.WithLabelValues(transport, name),
	}
}

// Observe records a call. Refusals are quick, so timing them would make an overload look fast.
func (m *Method) Observe(code codes.Code, took time.Duration) {
	if code != codes.OK {
		m.byCode.WithLabelValues(code.String()).Inc()
		return
	}
	m.ok.Inc()
	m.duration.Observe(took.Seconds())
}
