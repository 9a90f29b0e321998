{{- define "usher.batchJob" -}}
{{- $batch := .Values.batch }}
{{- if has $batch.snapshot (list .Values.server.channel .Values.canary.channel .Values.training.channel) }}
{{- fail "batch.snapshot must be a snapshot's id: a channel could move while the Job runs" }}
{{- end }}
{{- $claim := required "batch.snapshot needs batch.outputClaim" $batch.outputClaim }}
{{- $volumes := list (dict "name" "output" "persistentVolumeClaim" (dict "claimName" $claim)) }}
{{- $mounts := list (dict "name" "output" "mountPath" "/output") }}
{{- include "usher.indexedJob" $batch }}
template:
  metadata: {{- include "usher.podMetadata" (dict "root" . "component" "batch" "values" $batch) | nindent 4 }}
  spec:
    {{- include "usher.podSpec" (dict "root" . "role" "batch" "volumes" $volumes) | nindent 4 }}
    restartPolicy: Never
    containers:
      - {{- include "usher.container" (dict "root" . "role" "batch" "env" list "mounts" $mounts) | nindent 8 }}
        args:
          {{- range $batch.args }}
          - {{ quote . }}
          {{- end }}
          - --snapshot={{ $batch.snapshot }}
          - --shard=$(JOB_COMPLETION_INDEX)/{{ $batch.shards }}
          - --format=jsonl
          - --output=/output/{{ $batch.snapshot }}-$(JOB_COMPLETION_INDEX)-of-{{ $batch.shards }}.jsonl
        resources: {{- include "usher.servingResources" (list . $batch.resources) | nindent 10 }}
{{- end }}

{{- if .Values.batch.snapshot }}
{{- $job := include "usher.batchJob" . }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "usher.name" . }}-batch-{{ sha256sum $job | trunc 8 }}
  labels: {{- include "usher.labels" (list . "batch") | nindent 4 }}
spec: {{- $job | nindent 2 }}
{{- end }}
