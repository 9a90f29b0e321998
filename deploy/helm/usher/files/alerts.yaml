# Alert rules for a Prometheus that scrapes the servers as the job "usher". The chart rewrites the
# selectors of job and job_name to fit its release, so every rule must spell them as these do.
groups:
  - name: usher
    rules:
      - alert: UsherDown
        expr: |
          max by (namespace, job) (usher_ready{job="usher"} or on (namespace, job, instance) 0 * up{job="usher"}) == 0
          or absent(up{job="usher"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica is ready.
          runbook: docs/runbook.md#usherdown

      - alert: UsherErrors
        expr: |
          sum by (namespace, job) (rate(usher_requests_total{job="usher", code=~"Internal|Unavailable|DeadlineExceeded|Unknown"}[5m]))
          / sum by (namespace, job) (rate(usher_requests_total{job="usher"}[5m])) > 0.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls fail through no fault of the caller."
          runbook: docs/runbook.md#ushererrors

      - alert: UsherSlow
        expr: |
          histogram_quantile(0.99, sum by (namespace, job, method, le) (
            rate(usher_request_duration_seconds_bucket{job="usher", method=~"Predict|Recommend|SimilarItems"}[5m])
          )) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of {{ $labels.method }} calls take over 100 ms.
          runbook: docs/runbook.md#usherslow

      - alert: UsherSnapshotStale
        expr: min by (namespace, job) (usher_snapshot_age_seconds{job="usher"}) > 36 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The snapshot is over 36 hours old.
          runbook: docs/runbook.md#ushersnapshotstale

      - alert: UsherDataStale
        expr: time() - max by (namespace, job) (usher_newest_rating_timestamp_seconds{job="usher"}) > 72 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The snapshot's newest rating or event is over three days old.
          runbook: docs/runbook.md#usherdatastale

      # These series come from kube-state-metrics.
      - alert: UsherTrainingFailed
        expr: |
          topk by (namespace) (1, max by (namespace, job_name) (kube_job_status_start_time{job_name=~"usher-train-.*"}))
          and on (namespace, job_name) kube_job_failed{job_name=~"usher-train-.*", condition="true"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The latest training, {{ $labels.job_name }}, failed.
          runbook: docs/runbook.md#ushertrainingfailed

      - alert: UsherTrainingRefused
        expr: max by (namespace, job, channel) (usher_channel_refused{job="usher"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The gate refused the latest snapshot of channel {{ $labels.channel }}.
          runbook: docs/runbook.md#ushertrainingrefused

      - alert: UsherReloadFailing
        expr: |
          usher_channel_behind{job="usher"} == 1
          and increase(usher_reload_failures_total{job="usher"}[15m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot load the snapshot of channel {{ $labels.channel }}."
          runbook: docs/runbook.md#usherreloadfailing

      - alert: UsherStoreUnreachable
        expr: usher_store_reachable{job="usher"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read the store."
          runbook: docs/runbook.md#usherstoreunreachable

      - alert: UsherReplicasDisagree
        expr: count by (namespace, job) (count by (namespace, job, snapshot) (usher_snapshot_info{job="usher"})) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Replicas answer from {{ $value }} different snapshots.
          runbook: docs/runbook.md#usherreplicasdisagree

      - alert: UsherFallbacks
        expr: |
          sum by (namespace, job, method) (rate(usher_answers_total{job="usher", source!="personalised"}[30m]))
          / sum by (namespace, job, method) (rate(usher_answers_total{job="usher"}[30m])) > 0.5
          and sum by (namespace, job, method) (increase(usher_answers_total{job="usher"}[30m])) > 1000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the answers of {{ $labels.method }} are fallbacks."
          runbook: docs/runbook.md#usherfallbacks

      - alert: UsherLiveErrorDrift
        expr: |
          sqrt(
            sum by (namespace, job, model) (rate(usher_live_squared_error_total{job="usher"}[6h]))
            / sum by (namespace, job, model) (rate(usher_live_ratings_total{job="usher"}[6h]))
          ) / max by (namespace, job, model) (usher_validation_rmse{job="usher"}) > 1.25
          and sum by (namespace, job, model) (increase(usher_live_ratings_total{job="usher"}[6h])) > 500
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Live RMSE of {{ $labels.model }} is {{ $value | printf "%.2f" }} times that in training.
          runbook: docs/runbook.md#usherliveerrordrift

      - alert: UsherCredentialsStale
        expr: usher_credentials_stale{job="usher"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reload its tokens or certificates, so the old ones still work."
          runbook: docs/runbook.md#ushercredentialsstale
