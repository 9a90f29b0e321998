{{- define "usher.trainingJob" -}}
{{- $training := .Values.training }}
{{- if not (or $training.ratings $training.events) }}
{{- fail "set training.ratings or training.events, or else training.enabled=false" }}
{{- end }}
{{- $limit := include "usher.mebibytes" $training.resources.limits.memory }}
{{- $env := list (dict "name" "GOMEMLIMIT" "value" (printf "%dMiB" (div (mul $limit 9) 10))) }}
{{- $jobID := dict "fieldRef" (dict "fieldPath" "metadata.labels['batch.kubernetes.io/controller-uid']") }}
{{- $env = append $env (dict "name" "JOB_ID" "valueFrom" $jobID) }}
{{- include "usher.indexedJob" $training }}
template:
  metadata: {{- include "usher.podMetadata" (dict "root" . "component" "training" "values" $training) | nindent 4 }}
  spec:
    {{- include "usher.podSpec" (dict "root" . "role" "training" "volumes" list) | nindent 4 }}
    restartPolicy: Never
    containers:
      - {{- include "usher.container" (dict "root" . "role" "training" "env" $env "mounts" list) | nindent 8 }}
        args:
          - train
          {{- range $training.ratings }}
          - {{ printf "--ratings=%s" . | quote }}
          {{- end }}
          {{- range $training.events }}
          - {{ printf "--events=%s" . | quote }}
          {{- end }}
          {{- with $training.items }}
          - {{ printf "--items=%s" . | quote }}
          {{- end }}
          - --channel={{ default .Values.server.channel $training.channel }}
          - --keep={{ $training.keep }}
          - --memory={{ div (mul $limit 3) 4 }}MiB
          - --format=table
          {{- if gt (int $training.shards) 1 }}
          - --run=$(JOB_ID)
          - --shard=$(JOB_COMPLETION_INDEX)/{{ $training.shards }}
          {{- end }}
          {{- range $training.args }}
          - {{ quote . }}
          {{- end }}
        resources: {{ toJson $training.resources }}
{{- end }}

{{- if .Values.training.enabled }}
{{- $job := include "usher.trainingJob" . }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "usher.name" . }}-train
  labels: {{- include "usher.labels" (list . "training") | nindent 4 }}
spec:
  schedule: {{ quote .Values.training.schedule }}
  timeZone: {{ quote .Values.training.timeZone }}
  suspend: {{ .Values.training.suspend }}
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 3
  jobTemplate:
    metadata:
      labels: {{- include "usher.labels" (list . "training") | nindent 8 }}
    spec: {{- $job | nindent 6 }}
{{- if and .Values.training.onChange (not .Values.training.suspend) }}
---
# Not a hook: helm --wait runs those after the servers are ready, and the servers wait for this.
# A Job cannot be changed, so its name follows its content.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "usher.name" . }}-train-{{ sha256sum $job | trunc 8 }}
  labels: {{- include "usher.labels" (list . "training") | nindent 4 }}
spec: {{- $job | nindent 2 }}
{{- end }}
{{- end }}
