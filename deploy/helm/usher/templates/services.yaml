{{- range $component, $fleet := include "usher.fleets" . | fromYaml }}
{{- range $headless := list false true }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $fleet.name }}{{ if $headless }}-headless{{ end }}
  labels:
    {{- include "usher.labels" (list $ $component) | nindent 4 }}
    {{- if not $headless }}
    usher/scrape: "true"
    {{- end }}
spec:
  {{- if $headless }}
  # A gRPC client keeps its connections, so it must see each pod to spread its calls.
  clusterIP: None
  {{- end }}
  selector: {{- include "usher.selector" (list $ $component) | nindent 4 }}
  ports:
    - {name: grpc, port: 8980, targetPort: grpc}
    - {name: http, port: 8981, targetPort: http}
{{- end }}
{{- end }}
