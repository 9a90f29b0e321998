# shellcheck shell=bash disable=SC2154 # image is set in image.sh
# Runs deploy/compose with Docker Compose, on podman's Docker API.

prometheus_has() { curl -fsS "127.0.0.1:9090/api/v1/$1" | jq -e "$2"; }

check_compose() {
  step "Bring up the compose file"
  local_image prometheus prometheus
  buildah config --cmd '' --user 65534 --entrypoint '["prometheus", "--config.file=/etc/prometheus/prometheus.yml",
    "--storage.tsdb.path=/tmp/data"]' prometheus
  buildah commit -q --rm prometheus localhost/prometheus >/dev/null
  daemon podman system service --time 0 unix:///run/podman.sock
  await 30 test -S /run/podman.sock
  local compose=(env DOCKER_HOST=unix:///run/podman.sock DOCKER_CONFIG="$WORK/docker" USHER_IMAGE="$image"
    PROMETHEUS_IMAGE=localhost/prometheus docker-compose --progress quiet -f deploy/compose/compose.yaml)
  "${compose[@]}" up -d --no-build --pull never
  await 300 curl -f 127.0.0.1:8981/readyz
  expect "the length of a list" "$(usher recommend --server 127.0.0.1:8980 --user u1 | wc -l)" 10
  await 90 prometheus_has 'query?query=usher_ready' '.data.result[0].value[1] == "1"'
  await 60 prometheus_has rules '[.data.groups[].rules[].health] | unique == ["ok"]'
  echo "ok: Prometheus scrapes the server and evaluates the alerts"
  "${compose[@]}" run --rm -T -e USHER_SEED=2 trainer &>"$WORK/logs/trainer.log"
  await 60 prometheus_has 'query?query=usher_snapshot_swaps_total' '.data.result[0].value[1] == "2"'
  echo "ok: the server picked up a second training"
  "${compose[@]}" down --volumes
}
