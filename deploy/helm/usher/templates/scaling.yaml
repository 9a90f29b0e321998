apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "usher.name" . }}
  labels: {{- include "usher.labels" (list . "server") | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.server.maxUnavailable }}
  # Pods that wait for a first snapshot must not block a node drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "usher.selector" (list . "server") | nindent 6 }}
{{- with .Values.server.autoscaling }}
{{- if .enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ include "usher.name" $ }}
  labels: {{- include "usher.labels" (list $ "server") | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "usher.name" $ }}}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .cpuPercent }}}
  behavior:
    # One at a time, so that clients never lose every pod that they know.
    scaleDown:
      policies: [{type: Pods, value: 1, periodSeconds: 60}]
{{- end }}
{{- end }}
