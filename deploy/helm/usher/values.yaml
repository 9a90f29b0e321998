# Required: image.repository, image.tag, one kind of store, and training.ratings or training.events.

# The name of the objects. The default is the release's, with "-usher" unless it has that in it.
fullnameOverride: ""

image:
  # Build the Dockerfile and push it to a registry of your own.
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Set exactly one of url, existingClaim and volume.size.
store:
  # s3://bucket/prefix. Give the endpoint and the credentials in env or envFrom.
  url: ""
  existingClaim: ""
  # A claim that the chart creates, and leaves behind when it is uninstalled.
  volume:
    size: ""
    storageClass: ""
    # ReadWriteOnce will do only if every pod runs on one node.
    accessMode: ReadWriteMany

# For every pod, such as AWS_REGION. Every flag of usher has a USHER_* variable.
env: []
envFrom: []

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

auth:
  # A Secret whose key "token" has one token a line. The default is to generate one at install.
  existingSecret: ""

tls:
  # A Secret with tls.crt and tls.key, for both ports.
  existingSecret: ""
  # Also require a client certificate from the Secret's ca.crt.
  requireClientCertificate: false

server:
  channel: stable
  # Ignored while autoscaling is enabled.
  replicas: 2
  autoscaling:
    enabled: true
    minReplicas: 2
    maxReplicas: 10
    cpuPercent: 70
  # The largest snapshot file to expect, in Mi or Gi. The pod gets the memory to hold two of them,
  # unless resources say otherwise.
  largestSnapshot: 512Mi
  resources:
    requests: {cpu: 1}
    limits: {cpu: 2}
  # gRPC clients look a name up at most every 30 seconds, so a rollout must go slower than that.
  minReadySeconds: 40
  # How long a stopping pod goes on answering, and then how long it waits for the calls in flight.
  drainSeconds: 10
  stopSeconds: 10
  # How many pods a node drain may take at once.
  maxUnavailable: 1
  # More flags for usher serve.
  args: []
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# More servers, behind Services of their own, that follow another channel. They are ready once
# something is published or promoted to it.
canary:
  enabled: false
  channel: canary
  replicas: 1

training:
  enabled: true
  # s3:// or postgres:// URLs, or paths in volumeMounts.
  ratings: []
  events: []
  items: ""
  schedule: "0 3 * * *"
  timeZone: Etc/UTC
  suspend: false
  # Also train at install, and at each upgrade that changes the training pod.
  onChange: true
  # The default is server.channel.
  channel: ""
  # Snapshots to keep for each channel.
  keep: 5
  # Pods that share the models. Each reads all the data.
  shards: 1
  # Retries for each shard, pooled. A refusal by the gate is never retried.
  retries: 2
  deadlineSeconds: 21600
  # The memory limit, in Mi or Gi, is required: the models size themselves to three quarters of it.
  resources:
    requests: {cpu: 2}
    limits: {memory: 6Gi}
  # More flags for usher train, such as --set=deepcf.optimizer=adam.
  args: []
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# A Job that writes lists for everyone from one snapshot. It runs when snapshot is set or changed.
batch:
  # A snapshot's id, and not a channel, which could move between one pod's start and the next.
  snapshot: ""
  # Shard I writes SNAPSHOT-I-of-N.jsonl on this claim.
  outputClaim: ""
  shards: 4
  retries: 2
  deadlineSeconds: 21600
  # The command and its flags. For lists of items: [similar, --all-items].
  args: [recommend, --all-users]
  # The default memory is a server's.
  resources:
    requests: {cpu: 1}
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

monitoring:
  # Labels by which the Prometheus Operator selects the ServiceMonitor and the rules.
  labels: {}
  serviceMonitor:
    enabled: false
    interval: 30s
    # With tls.existingSecret: how Prometheus checks the certificate.
    tlsConfig: {}
  rules:
    enabled: false
    # Names of alerts to leave out.
    disabled: []
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
