# promtool test rules deploy/testdata/alerts.yaml
# Each alert must fire, and stay quiet in the case most like that.
rule_files: [../helm/usher/files/alerts.yaml]

tests:
  - name: one ready replica is enough; one that is unready or unreachable is not
    interval: 1m
    input_series:
      - {series: 'up{job="usher", instance="a"}', values: 1x30}
      - {series: 'usher_ready{job="usher", instance="a"}', values: 0x30}
      - {series: 'up{job="usher", instance="b"}', values: 1x10 0x20}
      - {series: 'usher_ready{job="usher", instance="b"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: UsherDown, eval_time: 15m}
      - alertname: UsherDown
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical, job: usher}
            exp_annotations: &down {summary: No replica is ready., runbook: "docs/runbook.md#usherdown"}

  - name: there is no replica at all
    interval: 1m
    input_series:
      - {series: 'up{job="other", instance="a"}', values: 1x10}
    alert_rule_test:
      - alertname: UsherDown
        eval_time: 6m
        exp_alerts: [{exp_labels: {severity: critical, job: usher}, exp_annotations: *down}]

  - name: the server's errors count, and the caller's do not
    interval: 1m
    input_series:
      - {series: 'usher_requests_total{job="usher", code="OK"}', values: 0+50x50}
      - {series: 'usher_requests_total{job="usher", code="InvalidArgument"}', values: 0+45x50}
      - {series: 'usher_requests_total{job="usher", code="Unavailable"}', values: 0x20 5+5x29}
    alert_rule_test:
      - {alertname: UsherErrors, eval_time: 25m}
      - alertname: UsherErrors
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical, job: usher}
            exp_annotations: {summary: 5% of calls fail through no fault of the caller., runbook: "docs/runbook.md#ushererrors"}

  - name: 2% of Recommend, 0.5% of Predict and all of ListIds are slow
    interval: 1m
    input_series:
      - {series: 'usher_request_duration_seconds_bucket{job="usher", method="Recommend", le="0.1"}', values: 0+980x30}
      - {series: 'usher_request_duration_seconds_bucket{job="usher", method="Recommend", le="1"}', values: 0+1000x30}
      - {series: 'usher_request_duration_seconds_bucket{job="usher", method="Recommend", le="+Inf"}', values: 0+1000x30}
      - {series: 'usher_request_duration_seconds_bucket{job="usher", method="Predict", le="0.1"}', values: 0+995x30}
      - {series: 'usher_request_duration_seconds_bucket{job="usher", method="Predict", le="1"}', values: 0+1000x30}
      - {series: 'usher_request_duration_seconds_bucket{job="usher", method="Predict", le="+Inf"}', values: 0+1000x30}
      - {series: 'usher_request_duration_seconds_bucket{job="usher", method="ListIds", le="0.1"}', values: 0x30}
      - {series: 'usher_request_duration_seconds_bucket{job="usher", method="ListIds", le="1"}', values: 0+10x30}
      - {series: 'usher_request_duration_seconds_bucket{job="usher", method="ListIds", le="+Inf"}', values: 0+10x30}
    alert_rule_test:
      - {alertname: UsherSlow, eval_time: 10m}
      - alertname: UsherSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: usher, method: Recommend}
            exp_annotations: {summary: More than 1% of Recommend calls take over 100 ms., runbook: "docs/runbook.md#usherslow"}

  - name: the snapshot turns 36 hours old after 20 minutes
    interval: 1m
    input_series:
      - {series: 'usher_snapshot_age_seconds{job="usher"}', values: 128400+60x40}
    alert_rule_test:
      - {alertname: UsherSnapshotStale, eval_time: 30m}
      - alertname: UsherSnapshotStale
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, job: usher}
            exp_annotations: {summary: The snapshot is over 36 hours old., runbook: "docs/runbook.md#ushersnapshotstale"}

  - name: the newest rating turns three days old after 20 minutes
    interval: 1m
    input_series:
      - {series: 'usher_newest_rating_timestamp_seconds{job="usher"}', values: -258000x40}
    alert_rule_test:
      - {alertname: UsherDataStale, eval_time: 30m}
      - alertname: UsherDataStale
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, job: usher}
            exp_annotations:
              summary: The snapshot's newest rating or event is over three days old.
              runbook: docs/runbook.md#usherdatastale

  - name: a failed training counts until the next one starts
    interval: 1m
    input_series:
      - {series: 'kube_job_status_start_time{namespace="shop", job_name="usher-train-1"}', values: 100x30}
      - {series: 'kube_job_failed{namespace="shop", job_name="usher-train-1", condition="true"}', values: 1x30}
      - {series: 'kube_job_status_start_time{namespace="shop", job_name="usher-train-2"}', values: _x15 900x15}
      - {series: 'kube_job_status_start_time{namespace="shop", job_name="backup"}', values: 2000x30}
      - {series: 'kube_job_failed{namespace="shop", job_name="backup", condition="true"}', values: 1x30}
    alert_rule_test:
      - alertname: UsherTrainingFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, job_name: usher-train-1}
            exp_annotations: {summary: "The latest training, usher-train-1, failed.", runbook: "docs/runbook.md#ushertrainingfailed"}
      - {alertname: UsherTrainingFailed, eval_time: 25m}

  - name: two replicas report one refusal, until it is overridden
    interval: 1m
    input_series:
      - {series: 'usher_channel_refused{job="usher", instance="a", channel="stable"}', values: 1x10 0x10}
      - {series: 'usher_channel_refused{job="usher", instance="b", channel="stable"}', values: 1x10 0x10}
    alert_rule_test:
      - alertname: UsherTrainingRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: usher, channel: stable}
            exp_annotations:
              summary: The gate refused the latest snapshot of channel stable.
              runbook: docs/runbook.md#ushertrainingrefused
      - {alertname: UsherTrainingRefused, eval_time: 15m}

  - name: a keeps failing to load, b is only slow, and c has recovered
    interval: 1m
    input_series:
      - {series: 'usher_channel_behind{job="usher", instance="a", channel="stable"}', values: 1x15}
      - {series: 'usher_reload_failures_total{job="usher", instance="a", channel="stable"}', values: 0+1x15}
      - {series: 'usher_channel_behind{job="usher", instance="b", channel="stable"}', values: 1x15}
      - {series: 'usher_reload_failures_total{job="usher", instance="b", channel="stable"}', values: 3x15}
      - {series: 'usher_channel_behind{job="usher", instance="c", channel="stable"}', values: 1x5 0x10}
      - {series: 'usher_reload_failures_total{job="usher", instance="c", channel="stable"}', values: 0+1x5 5x10}
    alert_rule_test:
      - alertname: UsherReloadFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: usher, instance: a, channel: stable}
            exp_annotations: {summary: a cannot load the snapshot of channel stable., runbook: "docs/runbook.md#usherreloadfailing"}

  - name: a has lost the store, and b had a short break
    interval: 1m
    input_series:
      - {series: 'usher_store_reachable{job="usher", instance="a"}', values: 0x20}
      - {series: 'usher_store_reachable{job="usher", instance="b"}', values: 1x10 0x10}
    alert_rule_test:
      - alertname: UsherStoreUnreachable
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: usher, instance: a}
            exp_annotations: {summary: a cannot read the store., runbook: "docs/runbook.md#usherstoreunreachable"}

  - name: b stays on the old snapshot for 30 minutes, and the canary has its own
    interval: 1m
    input_series:
      - {series: 'usher_snapshot_info{job="usher", instance="a", snapshot="new"}', values: 1x50}
      - {series: 'usher_snapshot_info{job="usher", instance="b", snapshot="old"}', values: 1x29 stale}
      - {series: 'usher_snapshot_info{job="usher", instance="b", snapshot="new"}', values: _x30 1x20}
      - {series: 'usher_snapshot_info{job="usher-canary", instance="c", snapshot="next"}', values: 1x50}
    alert_rule_test:
      - {alertname: UsherReplicasDisagree, eval_time: 10m}
      - alertname: UsherReplicasDisagree
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: usher}
            exp_annotations: {summary: Replicas answer from 2 different snapshots., runbook: "docs/runbook.md#usherreplicasdisagree"}
      - {alertname: UsherReplicasDisagree, eval_time: 50m}

  - name: Recommend mostly falls back, Predict seldom does, and SimilarItems is hardly used
    interval: 1m
    input_series:
      - {series: 'usher_answers_total{job="usher", method="Recommend", source="personalised"}', values: 0+25x60}
      - {series: 'usher_answers_total{job="usher", method="Recommend", source="popular"}', values: 0+75x60}
      - {series: 'usher_answers_total{job="usher", method="Predict", source="personalised"}', values: 0+60x60}
      - {series: 'usher_answers_total{job="usher", method="Predict", source="item_average"}', values: 0+40x60}
      - {series: 'usher_answers_total{job="usher", method="SimilarItems", source="popular"}', values: 0+10x60}
    alert_rule_test:
      - alertname: UsherFallbacks
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, job: usher, method: Recommend}
            exp_annotations: {summary: 75% of the answers of Recommend are fallbacks., runbook: "docs/runbook.md#usherfallbacks"}

  - name: live RMSE is 1.2 for blend, 0.9 for bayes, and 3 on a few ratings for svd
    interval: 1m
    input_series:
      - {series: 'usher_validation_rmse{job="usher", model="blend"}', values: 0.8x90}
      - {series: 'usher_live_ratings_total{job="usher", model="blend"}', values: 0+100x90}
      - {series: 'usher_live_squared_error_total{job="usher", model="blend"}', values: 0+144x90}
      - {series: 'usher_validation_rmse{job="usher", model="bayes"}', values: 0.8x90}
      - {series: 'usher_live_ratings_total{job="usher", model="bayes"}', values: 0+100x90}
      - {series: 'usher_live_squared_error_total{job="usher", model="bayes"}', values: 0+81x90}
      - {series: 'usher_validation_rmse{job="usher", model="svd"}', values: 0.8x90}
      - {series: 'usher_live_ratings_total{job="usher", model="svd"}', values: 0+1x90}
      - {series: 'usher_live_squared_error_total{job="usher", model="svd"}', values: 0+9x90}
    alert_rule_test:
      - alertname: UsherLiveErrorDrift
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, job: usher, model: blend}
            exp_annotations: {summary: Live RMSE of blend is 1.50 times that in training., runbook: "docs/runbook.md#usherliveerrordrift"}

  - name: a has a bad token file, and b caught one half written
    interval: 1m
    input_series:
      - {series: 'usher_credentials_stale{job="usher", instance="a"}', values: 1x10}
      - {series: 'usher_credentials_stale{job="usher", instance="b"}', values: 0x9 1}
    alert_rule_test:
      - alertname: UsherCredentialsStale
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: usher, instance: a}
            exp_annotations:
              summary: a cannot reload its tokens or certificates, so the old ones still work.
              runbook: docs/runbook.md#ushercredentialsstale
