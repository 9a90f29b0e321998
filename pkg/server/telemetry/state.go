package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/store"
)

// scrape makes its series anew each time, so a snapshot that was swapped out leaves none behind.
type scrape func(samples)

func (scrape) Describe(chan<- *prometheus.Desc)       {}
func (s scrape) Collect(out chan<- prometheus.Metric) { s(out) }

type samples chan<- prometheus.Metric

func (out samples) add(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
	description := prometheus.NewDesc(name, help, nil, labels)
	metric, err := prometheus.NewConstMetric(description, kind, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(description, err)
	}
	out <- metric
}

func (out samples) gauge(name, help string, value float64, labels prometheus.Labels) {
	out.add(prometheus.GaugeValue, name, help, value, labels)
}

func (out samples) flag(name, help string, set bool, labels prometheus.Labels) {
	value := 0.0
	if set {
		value = 1
	}
	out.gauge(name, help, value, labels)
}

func (out samples) timestamp(name, help string, at time.Time, labels prometheus.Labels) {
	if !at.IsZero() {
		out.gauge(name, help, float64(at.Unix()), labels)
	}
}

func (out samples) figure(name, help string, figure snapshot.Estimate, model string) {
	if figure.Count > 0 {
		out.gauge(name, help, figure.Value, prometheus.Labels{"model": model})
	}
}

func snapshotCollector(current func() *engine.Engine) scrape {
	return func(out samples) {
		e := current()
		out.flag("usher_ready", "1 once a snapshot is loaded.", e != nil, nil)
		if e == nil {
			return
		}
		m := &e.Snapshot().Manifest
		out.gauge("usher_snapshot_info", "The snapshot being served, and its default models.", 1, prometheus.Labels{
			"snapshot": m.ID, "predict_model": m.Defaults.Predict, "recommend_model": m.Defaults.Recommend,
		})
		out.gauge("usher_snapshot_age_seconds", "Time since the snapshot was made.", time.Since(m.Created).Seconds(), nil)
		out.timestamp("usher_newest_rating_timestamp_seconds", "Time of the snapshot's newest row.", m.Data.Newest, nil)
		for kind, count := range map[string]int{
			"users": m.Data.Users, "items": m.Data.Items, "listed_items": m.Data.ListedItems,
			"ratings": m.Data.Ratings, "events": m.Data.Events,
		} {
			out.gauge("usher_snapshot_entries", "What the snapshot holds.", float64(count), prometheus.Labels{"kind": kind})
		}
		for _, model := range m.Models {
			out.figure("usher_validation_rmse", "RMSE on rows held out in training.", model.Figures.RMSE, model.Name)
			out.figure("usher_validation_mae", "MAE on rows held out in training.", model.Figures.MAE, model.Name)
			out.figure("usher_validation_ndcg", "NDCG@10 on rows held out in training.", model.Figures.NDCG, model.Name)
		}
	}
}

// WatchFollower adds the state of the channel that the server follows.
func (m *Metrics) WatchFollower(channel string, status func() store.Status) {
	labels := prometheus.Labels{"channel": channel}
	m.registry.MustRegister(scrape(func(out samples) {
		s := status()
		out.flag("usher_channel_behind", "1 while the channel points at a snapshot other than the one served.", s.Behind, labels)
		out.flag("usher_channel_held", "1 while the channel is held after a rollback.", s.Held, labels)
		out.flag("usher_channel_refused", "1 if the gate refused the channel's latest snapshot.", s.Refused, labels)
		out.flag("usher_store_reachable", "1 if the last look at the store succeeded.", s.Reachable, labels)
		out.timestamp("usher_store_checked_timestamp_seconds", "When a look at the store last succeeded.", s.Checked, labels)
		counter := func(name, help string, n int64) { out.add(prometheus.CounterValue, name, help, float64(n), labels) }
		counter("usher_snapshot_swaps_total", "Snapshots taken into use.", s.Swaps)
		counter("usher_reload_failures_total", "Failed tries to load a snapshot.", s.Failures)
		counter("usher_store_errors_total", "Failed looks at the store.", s.StoreErrors)
	}))
}
