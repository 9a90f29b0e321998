{{- $roles := list "server" }}
{{- if .Values.training.enabled }}{{ $roles = append $roles "training" }}{{ end }}
{{- if .Values.batch.snapshot }}{{ $roles = append $roles "batch" }}{{ end }}
{{- range $roles }}
---
# An account for each role, so that only training needs the right to write to the bucket.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "usher.name" $ }}-{{ . }}
  labels: {{- include "usher.labels" (list $ .) | nindent 4 }}
  annotations: {{ toJson (get $.Values .).serviceAccountAnnotations }}
automountServiceAccountToken: false
{{- end }}
{{- if not .Values.auth.existingSecret }}
{{- $name := include "usher.tokenSecret" . }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "usher.labels" (list . "server") | nindent 4 }}
data:
  # An upgrade keeps the token that is there.
  token: {{ lookup "v1" "Secret" .Release.Namespace $name | dig "data" "token" (randAlphaNum 40 | b64enc) | quote }}
{{- end }}
