{{- $server := .Values.server }}
{{- $tls := .Values.tls }}
{{- if and $tls.requireClientCertificate (not $tls.existingSecret) }}
{{- fail "tls.requireClientCertificate needs tls.existingSecret" }}
{{- end }}
{{- $volumes := list (dict "name" "token" "secret" (dict "secretName" (include "usher.tokenSecret" .))) }}
{{- $mounts := list (dict "name" "token" "mountPath" "/etc/usher/auth" "readOnly" true) }}
{{- if $tls.existingSecret }}
{{- $volumes = append $volumes (dict "name" "tls" "secret" (dict "secretName" $tls.existingSecret)) }}
{{- $mounts = append $mounts (dict "name" "tls" "mountPath" "/etc/usher/tls" "readOnly" true) }}
{{- end }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty $tls.existingSecret) }}
{{- range $component, $fleet := include "usher.fleets" . | fromYaml }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $fleet.name }}
  labels: {{- include "usher.labels" (list $ $component) | nindent 4 }}
spec:
  {{- if hasKey $fleet "replicas" }}
  replicas: {{ $fleet.replicas }}
  {{- end }}
  minReadySeconds: {{ $server.minReadySeconds }}
  # The first pods are not ready until the first training ends.
  progressDeadlineSeconds: {{ add $.Values.training.deadlineSeconds $server.minReadySeconds 600 }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {{- include "usher.selector" (list $ $component) | nindent 6 }}
  template:
    metadata: {{- include "usher.podMetadata" (dict "root" $ "component" $component "values" $server) | nindent 6 }}
    spec:
      {{- include "usher.podSpec" (dict "root" $ "role" "server" "volumes" $volumes) | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $server.drainSeconds $server.stopSeconds 5 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "usher.selector" (list $ $component) | nindent 14 }}
        {{- end }}
      containers:
        - {{- include "usher.container" (dict "root" $ "role" "server" "env" list "mounts" $mounts) | nindent 10 }}
          args:
            - serve
            - --channel={{ $fleet.channel }}
            - --grpc-addr=:8980
            - --http-addr=:8981
            - --token-file=/etc/usher/auth/token
            - --drain-delay={{ $server.drainSeconds }}s
            - --stop-timeout={{ $server.stopSeconds }}s
            - --log-format=json
            {{- if $tls.existingSecret }}
            - --tls-cert=/etc/usher/tls/tls.crt
            - --tls-key=/etc/usher/tls/tls.key
            {{- end }}
            {{- if $tls.requireClientCertificate }}
            - --tls-client-ca=/etc/usher/tls/ca.crt
            {{- end }}
            {{- range $server.args }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 8980}
            - {name: http, containerPort: 8981}
          resources: {{- include "usher.servingResources" (list $ $server.resources) | nindent 12 }}
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 3
            timeoutSeconds: 3
{{- end }}
