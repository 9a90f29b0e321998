{{/* A size in Mi or Gi, as a number of MiB. */}}
{{- define "usher.mebibytes" -}}
{{ mulf (regexFind "^[0-9.]+" .) (ternary 1024 1 (hasSuffix "Gi" .)) | int64 }}
{{- end }}

{{/*
Takes the root context and resources, and adds the memory for two snapshots: each takes 1.15 times
its file, the collector aims at 90% of the limit, and 128 MiB is for the process and its calls.
Kubernetes requests as much as the limit, unless told otherwise.
*/}}
{{- define "usher.servingResources" -}}
{{- $file := include "usher.mebibytes" (first .).Values.server.largestSnapshot -}}
{{- $memory := printf "%dMi" (add (div (mul $file 26) 10) 128) -}}
{{- toYaml (merge (deepCopy (last .)) (dict "limits" (dict "memory" $memory))) -}}
{{- end }}

{{/* What the three kinds of pod share. Takes root, component and values. */}}
{{- define "usher.podMetadata" -}}
labels:
  {{- include "usher.labels" (list .root .component) | nindent 2 }}
  {{- with .values.podLabels }}{{ toYaml . | nindent 2 }}{{ end }}
annotations: {{ toJson .values.podAnnotations }}
{{- end }}

{{/* Takes root, role (server, training or batch), and the volumes that the role adds. */}}
{{- define "usher.podSpec" -}}
{{- $values := get .root.Values .role -}}
serviceAccountName: {{ include "usher.name" .root }}-{{ .role }}
automountServiceAccountToken: false
# Service links would set variables such as USHER_PORT, and usher reads its flags from USHER_*.
enableServiceLinks: false
securityContext: {{ toJson .root.Values.podSecurityContext }}
imagePullSecrets: {{ toJson .root.Values.image.pullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
affinity: {{ toJson $values.affinity }}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- with include "usher.claim" .root }}
  - {name: store, persistentVolumeClaim: {claimName: {{ quote . }}}}
  {{- end }}
  {{- range concat .volumes $values.volumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{/* Takes root, role, and the env and mounts that the role adds. */}}
{{- define "usher.container" -}}
{{- $all := .root.Values -}}
{{- $values := get $all .role -}}
{{- $repository := required "set image.repository to an image built from the Dockerfile" $all.image.repository -}}
name: usher
image: {{ printf "%s:%s" $repository (required "set image.tag" $all.image.tag) | quote }}
imagePullPolicy: {{ $all.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
envFrom: {{ toJson (concat $all.envFrom $values.envFrom | default list) }}
{{- $env := dict }}
{{- $store := dict "name" "USHER_STORE" "value" (default "/var/lib/usher/store" $all.store.url) }}
{{- $names := list }}
{{- range concat (list $store) .env $all.env $values.env }}
{{- $_ := set $env .name . }}
{{- $names = append $names .name }}
{{- end }}
env:
  {{- /* A server-side apply refuses a name that is repeated, so the last one wins here. */}}
  {{- range uniq $names }}
  - {{ toJson (get $env .) }}
  {{- end }}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- if include "usher.claim" .root }}
  - {name: store, mountPath: /var/lib/usher, readOnly: {{ ne .role "training" }}}
  {{- end }}
  {{- range concat .mounts $values.volumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{/* What the two kinds of Job share. Takes the values of training or batch. */}}
{{- define "usher.indexedJob" -}}
completionMode: Indexed
completions: {{ int .shards }}
parallelism: {{ int .shards }}
backoffLimit: {{ mul .retries .shards }}
activeDeadlineSeconds: {{ int .deadlineSeconds }}
podFailurePolicy:
  rules:
    # The gate refused the snapshot, and would again.
    - action: FailJob
      onExitCodes: {containerName: usher, operator: In, values: [3]}
    # An eviction does not use up a retry.
    - action: Ignore
      onPodConditions: [{type: DisruptionTarget, status: "True"}]
{{- end }}
