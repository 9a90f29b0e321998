{{/* The name is cut so that a CronJob's, which may have 52 characters, still fits. */}}
{{- define "usher.name" -}}
{{- $name := ternary .Release.Name (printf "%s-usher" .Release.Name) (contains "usher" .Release.Name) -}}
{{- $name = default $name .Values.fullnameOverride | replace "." "-" -}}
{{- if gt (len $name) 42 -}}
{{- $name = printf "%s-%s" (trunc 35 $name) (sha256sum $name | trunc 6) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{/* These two take a list of the root context and a component's name. */}}
{{- define "usher.selector" -}}
app.kubernetes.io/name: usher
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "usher.labels" -}}
{{ include "usher.selector" . }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "usher.tokenSecret" -}}
{{ default (printf "%s-token" (include "usher.name" .)) .Values.auth.existingSecret }}
{{- end }}

{{/* The store's claim, or nothing for S3. */}}
{{- define "usher.claim" -}}
{{- $store := .Values.store -}}
{{- if ne 1 (len (compact (list $store.url $store.existingClaim $store.volume.size))) -}}
{{- fail "set exactly one of store.url, store.existingClaim and store.volume.size" -}}
{{- end -}}
{{- if not $store.url }}{{ default (printf "%s-store" (include "usher.name" .)) $store.existingClaim }}{{ end -}}
{{- end }}

{{/* The sets of servers, by component. */}}
{{- define "usher.fleets" -}}
server:
  name: {{ include "usher.name" . | quote }}
  channel: {{ .Values.server.channel | quote }}
  {{- if not .Values.server.autoscaling.enabled }}
  replicas: {{ .Values.server.replicas }}
  {{- end }}
{{- if .Values.canary.enabled }}
canary:
  name: {{ include "usher.name" . }}-canary
  channel: {{ .Values.canary.channel | quote }}
  replicas: {{ .Values.canary.replicas }}
{{- end }}
{{- end }}
