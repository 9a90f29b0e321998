{{- $name := include "usher.name" . }}
{{- $monitoring := .Values.monitoring }}
{{- $labels := merge (include "usher.labels" (list . "monitoring") | fromYaml) $monitoring.labels }}
{{- if $monitoring.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ quote .Release.Name }}
      usher/scrape: "true"
  endpoints:
    - port: http
      interval: {{ $monitoring.serviceMonitor.interval }}
      {{- if .Values.tls.existingSecret }}
      scheme: https
      tlsConfig: {{ toJson $monitoring.serviceMonitor.tlsConfig }}
      {{- end }}
{{- end }}
{{- if $monitoring.rules.enabled }}
{{- /* The rules are narrowed to this release, whose Services give their names to the job label. */}}
{{- $scope := printf "namespace=%q, " .Release.Namespace }}
{{- $text := .Files.Get "files/alerts.yaml" }}
{{- $text = replace `job="usher"` (printf `%sjob=~"%s(-canary)?"` $scope $name) $text }}
{{- $text = replace `job_name=~"usher-train-.*"` (printf `%sjob_name=~"%s-train-.*"` $scope $name) $text }}
{{- $rules := list }}
{{- $unknown := $monitoring.rules.disabled }}
{{- range (first (fromYaml $text).groups).rules }}
{{- if not (has .alert $monitoring.rules.disabled) }}{{ $rules = append $rules . }}{{ end }}
{{- $unknown = without $unknown .alert }}
{{- end }}
{{- with $unknown }}{{ fail (printf "monitoring.rules.disabled: there is no alert %s" (join ", " .)) }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  groups:
    - name: {{ $name }}
      rules: {{- toYaml $rules | nindent 8 }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {{ toJson (merge (deepCopy $labels) $monitoring.dashboard.labels) }}
data:
  usher.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
