# shellcheck shell=bash
# The first process inside the namespaces that deploy/e2e/run makes. It runs the named checks.
set -euo pipefail
[ $$ = 1 ] || { echo "use deploy/e2e/run" >&2 && exit 2; }

step() { printf '\n== %s (%d s)\n' "$1" "$SECONDS"; }
fail() { echo "FAILED: $*" >&2 && exit 1; }

# expect WHAT GOT WANTED
expect() {
  [ "$2" = "$3" ] || fail "$1 is \"$2\", not \"$3\""
  echo "ok: $1 is $2"
}

# await SECONDS COMMAND... repeats a command until it succeeds.
await() {
  local deadline=$((SECONDS + $1))
  until "${@:2}" >"$WORK/await.out" 2>&1; do
    ((SECONDS < deadline)) || fail "gave up on: ${*:2}"$'\n'"$(tail "$WORK/await.out")"
    sleep 0.5
  done
}

# daemon COMMAND... runs until the sandbox ends.
daemon() { "$@" >"$WORK/logs/$1.log" 2>&1 & }

isolate() {
  # Programs keep state under these, and containers' mounts must reach the runtime.
  mount -t tmpfs tmpfs /run
  for folder in /var/lib /var/log /var/cache /var/tmp /opt; do
    mkdir -p "$WORK/root$folder"
    mount --bind "$WORK/root$folder" "$folder"
  done
  mount -t tmpfs tmpfs /dev/shm
  mount --make-rshared /
  remount_cgroups
  hostname node
  ip link set lo up
  unset "${!USHER_@}" "${!AWS_@}" "${!HELM_@}" {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
}

# Mounted again in a cgroup namespace, each hierarchy shows only this run's part.
remount_cgroups() {
  local mounts type target options
  mounts=$(findmnt -rn -t cgroup,cgroup2 -o FSTYPE,TARGET,FS-OPTIONS)
  while read -r type target options; do
    umount "$target"
    mount -t "$type" -o "$options" "$type" "$target"
  done <<<"$mounts"
  if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
    mkdir /sys/fs/cgroup/init
    echo 1 >/sys/fs/cgroup/init/cgroup.procs
    sed 's/[^ ]*/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
  fi
}

show_logs() {
  [ $? != 0 ] || return 0
  find "$WORK/logs" /var/log -name '*.log' -exec tail -v -n 8 {} + | cut -c 1-300 >&2
  [ -z "${KUBECONFIG:-}" ] || kubectl --request-timeout 10s get pods,jobs,events -A >&2
}

mkdir "$WORK/logs"
export PATH=$WORK/bin:$PATH KUBECONFIG=
isolate
trap show_logs EXIT
for part in image compose node cluster release; do
  # shellcheck source=/dev/null
  . "deploy/e2e/$part.sh"
done
[ "$*" = release ] || build_image
for check; do "check_$check"; done
step Passed
