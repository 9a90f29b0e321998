# shellcheck shell=bash disable=SC2154 # image and node_ip are set in image.sh and node.sh
# Installs the chart twice: "usher" on an S3 store, and "spread" on a volume, with training spread over pods.

chart=deploy/helm/usher

# pods RELEASE COMPONENT prints a selector.
pods() { echo "app.kubernetes.io/instance=$1,app.kubernetes.io/component=$2"; }
field() { kubectl get "${@:2}" -o json | jq -r "$1"; }
token() { field '.data.token | @base64d' secret usher-token; }
metrics() { field '.items[].status.podIP' pods -l "$(pods "$1" "$2")" | xargs -I IP curl -fsS IP:8981/metrics; }
s3() { curl -fsS --aws-sigv4 aws:amz:us-east-1:s3 -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" -H x-amz-content-sha256:UNSIGNED-PAYLOAD "$@"; }
current() { usher snapshot show --store "$1" --format jsonl | jq -r .id; }

# serving RELEASE COMPONENT SNAPSHOT COUNT
serving() { [ "$(metrics "$1" "$2" | grep -c "^usher_snapshot_info.*snapshot=\"$3\"")" = "$4" ]; }

# outcome JOB fails while the job runs.
outcome() { field '.status.conditions[]?.type' job "$1" | grep -xE 'Complete|Failed'; }

# finish OUTCOME JOB
finish() {
  await 600 outcome "$2"
  expect "the outcome of $2" "$(outcome "$2")" "$1"
}

job_of() { field '.items[0].metadata.name' jobs -l "$(pods "$1" "$2")"; }

# export_ratings TENTHS puts that share of one set of ratings in the bucket, as a growing export would.
export_ratings() {
  usher generate --output "$WORK/export" --force --users 300 --items 200 --ratings 15000
  awk "NR == 1 || NR % 10 < $1" "$WORK/export/ratings.csv" >"$WORK/share.csv"
  mv "$WORK/share.csv" "$WORK/export/ratings.csv"
  s3 -T "$WORK/export/{ratings,items}.csv" "$AWS_ENDPOINT_URL/shop/"
}

start_bucket() {
  export AWS_ENDPOINT_URL=http://$node_ip:9000 AWS_REGION=us-east-1 AWS_ACCESS_KEY_ID=usher-e2e AWS_SECRET_ACCESS_KEY=usher-e2e-secret
  MINIO_ROOT_USER=$AWS_ACCESS_KEY_ID MINIO_ROOT_PASSWORD=$AWS_SECRET_ACCESS_KEY MINIO_UPDATE=off MINIO_BROWSER=off \
    MINIO_CALLHOME_ENABLE=off daemon minio server --address "$node_ip:9000" --certs-dir "$WORK/certs" "$WORK/minio"
  await 60 s3 -X PUT "$AWS_ENDPOINT_URL/shop"
  kubectl create secret generic bucket --from-env-file <(env | grep ^AWS_)
}

# deploy RELEASE FLAG... installs or upgrades, keeping earlier values.
deploy() {
  helm upgrade --install --reuse-values "$1" "$chart" -f deploy/e2e/values.yaml "${@:2}" >/dev/null
}

check_service() {
  local store=s3://shop/store first second
  step "Install the chart on a bucket"
  export_ratings 9
  deploy usher --set store.url=$store --wait --timeout 10m
  first=$(current $store)
  await 120 serving usher server "$first" 2
  kubectl rollout status deployment/usher --timeout 5m
  expect "the number of ready replicas" "$(field .status.readyReplicas deployment usher)" 2
  expect "the collector's limit" "$(metrics usher server | awk '/^go_gc_gomemlimit_bytes/ { print int($2 / 2^20) }' | uniq)" 152
  token >"$WORK/token"

  step "Train again"
  export_ratings 10
  kubectl create job --from cronjob/usher-train usher-train-second
  finish Complete usher-train-second
  second=$(current $store)
  [ "$second" != "$first" ] || fail "nothing was published"
  await 60 serving usher server "$second" 2
  echo "ok: both replicas went from $first to $second"

  step "Restart under load"
  # shellcheck disable=SC2016 # the inner shell expands it
  load -token-file "$WORK/token" -service usher-headless -replicas 4 \
    sh -c 'kubectl rollout restart $0 && kubectl rollout status $0 --timeout 10m && sleep $1' deployment/usher 25

  step "Train on half of the data"
  export_ratings 5
  kubectl create job --from cronjob/usher-train usher-train-half
  finish Failed usher-train-half
  expect "the list of exit codes" "$(field '[.items[].status.containerStatuses[0].state.terminated.exitCode] | join(" ")' \
    pods -l job-name=usher-train-half)" 3
  serving usher server "$second" 2 || fail "a refused snapshot is served"

  step "Upgrade, adding a canary"
  usher snapshot promote "$first" --store $store --channel canary
  deploy usher --set canary.enabled=true
  await 120 serving usher canary "$first" 1
  [ "$(token)" = "$(cat "$WORK/token")" ] || fail "the upgrade changed the token"
  echo "ok: the canary serves $first, and the token is the same"

  check_tls
  helm uninstall usher
}

# Only a pod that passed its probes over TLS is asked.
ask_over_tls() {
  local address
  address=$(field 'first(.items[] | select(any(.spec.volumes[]; .name == "tls") and .status.containerStatuses[0].ready)).status.podIP' pods)
  curl -fsS --resolve "usher:8981:$address" --cacert "$WORK/tls.crt" -H "authorization: Bearer $(token)" "$@" https://usher:8981/v1/snapshot
}

check_tls() {
  step "Upgrade, requiring client certificates"
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=usher -addext subjectAltName=DNS:usher \
    -keyout "$WORK/tls.key" -out "$WORK/tls.crt" 2>/dev/null
  kubectl create secret generic tls --from-file "$WORK/tls.key" --from-file "$WORK/tls.crt" --from-file "ca.crt=$WORK/tls.crt"
  deploy usher --set tls.existingSecret=tls,tls.requireClientCertificate=true
  await 120 ask_over_tls --cert "$WORK/tls.crt" --key "$WORK/tls.key"
  expect "the status without a certificate" "$(ask_over_tls -w '%{http_code}' 2>/dev/null)" 401
}

# make_volume NAME offers a folder of the node to the claim of that name.
make_volume() {
  install -d -o 65532 -g 65532 "$WORK/$1"
  kubectl create -f - <<END
apiVersion: v1
kind: PersistentVolume
metadata: {name: $1}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteMany]
  hostPath: {path: $WORK/$1}
  claimRef: {namespace: default, name: $1}
END
}

# fitting POD_SELECTOR succeeds once the pod has read the data and has its plan.
fitting() { kubectl logs -l "$1" --tail -1 | grep '^Models:'; }

# answers STORE prints every model's lists or predictions, without the snapshot's id.
answers() {
  local name kind
  usher snapshot show --store "$1" --format csv | tail -n +2 | while IFS=, read -r name kind _; do
    case $kind in
    rating) usher predict --store "$1" --model "$name" --pairs "$WORK/pairs.csv" ;;
    ranking) usher recommend --store "$1" --model "$name" --all-users ;;
    *) usher similar --store "$1" --all-items ;;
    esac </dev/null
  done | jq -c 'del(.snapshot)'
}

check_spread() {
  local store=$WORK/spread-store/store job victim container snapshot
  step "Spread training over three pods, killing one and doubling another"
  export_ratings 10
  make_volume spread-store
  # A tenth of a core each makes the fitting last long enough to be interrupted.
  deploy spread --set fullnameOverride=spread,store.volume.size=1Gi,training.shards=3,training.resources.limits.cpu=100m
  job=$(job_of spread training)
  victim=job-name=$job,batch.kubernetes.io/job-completion-index=1
  await 120 fitting "$victim"
  container=$(ctr -n k8s.io containers list -q "labels.\"io.kubernetes.container.name\"==usher,\
labels.\"io.kubernetes.pod.name\"==$(field '.items[0].metadata.name' pods -l "$victim")")
  ctr -n k8s.io tasks kill --signal KILL "$container"
  # shellcheck disable=SC2016 # jq expands it
  field '.items[0] | .metadata.labels as $labels | .metadata = {name: "twin"} | del(.status)
    | (.spec.containers[0].env[] | select(.valueFrom)) |= {name, value: $labels[.valueFrom.fieldRef.fieldPath[17:-2]]}' \
    pods -l "job-name=$job,batch.kubernetes.io/job-completion-index=0" | kubectl create -f -
  finish Complete "$job"
  kubectl wait --for 'jsonpath={.status.phase}=Succeeded' --timeout 5m pod/twin
  expect "the list of the killed shard's exit codes" \
    "$(field '[.items[].status.containerStatuses[0].state.terminated.exitCode] | sort | reverse | join(" ")' pods -l "$victim")" "137 0"
  expect "the number of records" "$(usher snapshot list --history --store "$store" | wc -l)" 1

  usher train --ratings "$WORK/export/ratings.csv" --items "$WORK/export/items.csv" --memory 384MiB --store "$WORK/alone" &>"$WORK/logs/alone.log"
  { echo user,item && printf '%s\n' u{1..100},i{1..50}; } >"$WORK/pairs.csv"
  answers "$WORK/alone" >"$WORK/alone.jsonl"
  answers "$store" >"$WORK/spread.jsonl"
  cmp "$WORK/alone.jsonl" "$WORK/spread.jsonl"
  echo "ok: $(wc -l <"$WORK/spread.jsonl") answers of $(jq -r .model "$WORK/spread.jsonl" | sort -u | wc -l) models equal one process's"
  snapshot=$(current "$store")
  await 120 serving spread server "$snapshot" 2

  step "Write lists in three shards"
  make_volume lists
  kubectl create -f - <<END
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: lists}
spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
END
  deploy spread --set "batch.snapshot=$snapshot,batch.outputClaim=lists,batch.shards=3"
  finish Complete "$(job_of spread batch)"
  cmp <(sort "$WORK/lists/$snapshot"-{0,1,2}-of-3.jsonl) <(usher recommend --store "$store" --all-users | sort)
  echo "ok: the shards hold the $(cat "$WORK"/lists/*.jsonl | wc -l) rows of one process"
}

check_cluster() {
  start_node
  start_bucket
  check_service
  check_spread
}
