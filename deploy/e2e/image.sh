# shellcheck shell=bash
# Builds the Dockerfile, and runs the image under podman.

image=localhost/usher:e2e

# local_image NAME PROGRAM... makes an image of this machine's programs, with their libraries, and
# leaves it as a working container of that name for the caller to configure and commit.
local_image() {
  local root program
  buildah from -q --name "$1" scratch >/dev/null
  root=$(buildah mount "$1")
  mkdir -m 1777 "$root/tmp"
  for program in "${@:2}"; do
    program=$(type -P "$program")
    install -D "$program" "$root/bin/${program##*/}"
    { ldd "$program" || true; } | { grep -o '/[^ ]*' || true; } | xargs -r cp -L --parents -t "$root"
  done
  buildah config --env PATH=/bin:/usr/local/go/bin "$1"
}

# build_for ARCH TAG builds with this machine's Go and its caches, in place of the golang image.
# Buildah 1.28 does not set BUILDPLATFORM by itself.
build_for() {
  buildah build -q --isolation chroot --format docker --pull-never --platform "linux/$1" -t "$2" \
    --build-arg "BUILDPLATFORM=linux/$(go env GOHOSTARCH)" \
    --build-arg BUILDER=localhost/builder --build-arg VERSION=v0.0.0-e2e -v "$(go env GOROOT):/usr/local/go:ro" \
    -v "$(go env GOMODCACHE):/host/modules:ro" -v "$(go env GOCACHE):/host/cache" . >/dev/null
}

build_image() {
  step "Build the image"
  export CONTAINERS_CONF=$WORK/containers.conf CONTAINERS_STORAGE_CONF=$WORK/storage.conf
  cat >"$CONTAINERS_CONF" <<END
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
log_driver = "k8s-file"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
[network]
network_backend = "netavark"
network_config_dir = "$WORK/networks"
END
  cat >"$CONTAINERS_STORAGE_CONF" <<END
[storage]
driver = "vfs"
graphroot = "$WORK/storage"
runroot = "/run/containers"
END
  local_image builder sh mkdir
  buildah copy -q builder /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
  buildah config --env GOMODCACHE=/host/modules --env GOCACHE=/host/cache --env GOPROXY=off builder
  buildah commit -q --rm builder localhost/builder >/dev/null
  build_for "$(go env GOHOSTARCH)" "$image"
}

check_image() {
  local locked=(--read-only --cap-drop ALL --security-opt no-new-privileges --network host -v data:/var/lib/usher)
  step "Train and serve under podman"
  podman run --rm "${locked[@]}" "$image" version | grep -F v0.0.0-e2e
  podman run --rm "${locked[@]}" "$image" generate --output /var/lib/usher/demo --users 300 --items 200 --ratings 10000
  echo e2e-token >"$WORK/podman-token"
  podman run -d --name server "${locked[@]}" --memory 256m -v "$WORK/podman-token:/token:ro" \
    "$image" serve --store /var/lib/usher/store --token-file /token >/dev/null
  await 30 curl -f 127.0.0.1:8981/healthz
  expect "the health check with no snapshot" "$(podman healthcheck run server)" unhealthy
  podman run --rm "${locked[@]}" "$image" train --ratings /var/lib/usher/demo/ratings.csv --store /var/lib/usher/store >/dev/null
  await 30 podman healthcheck run server
  expect "the server's user" "$(stat -c %u "/proc/$(podman inspect -f '{{.State.Pid}}' server)")" 65532
  expect "the length of a list" "$(usher recommend --server 127.0.0.1:8980 --token-file "$WORK/podman-token" --user u1 | wc -l)" 10
  podman stop server >/dev/null
  expect "the exit code after SIGTERM" "$(podman inspect -f '{{.State.ExitCode}}' server)" 0

  command -v qemu-aarch64 >/dev/null || return 0
  step "Build for arm64, and run its binary under QEMU"
  build_for arm64 "$image-arm64"
  expect "the architecture" "$(podman inspect -f '{{.Architecture}}' "$image-arm64")" arm64
  qemu-aarch64 "$(podman image mount "$image-arm64")/usr/local/bin/usher" version | grep -F 'linux/arm64, neon'
}
