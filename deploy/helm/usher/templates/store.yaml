{{- with .Values.store.volume }}
{{- if .size }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "usher.claim" $ }}
  labels: {{- include "usher.labels" (list $ "store") | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ .accessMode }}]
  {{- with .storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .size }}}
{{- end }}
{{- end }}
