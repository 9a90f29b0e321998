# shellcheck shell=bash
# Gets the binary of the last commit as a user would, both ways, and runs its demo outside the checkout.

# run_demo FOLDER VERSION
run_demo() (
  cd "$1" || exit
  expect "the version" "$(./usher version | cut -d ' ' -f 2)" "$2"
  ./usher demo &>"$WORK/logs/demo.log" &
  await 300 grep 'until you press Ctrl-C' "$WORK/logs/demo.log"
  expect "the length of a list" "$(./usher recommend --server 127.0.0.1:8980 --user u2 | wc -l)" 10
  kill $! && wait $!
)

check_release() {
  local module version=v0.99.0 source=$WORK/source platform
  module=$(go list -m) platform=$(go env GOHOSTARCH)
  git clone -q --no-tags . "$source"
  git -C "$source" tag $version

  step "Run the demo from a release archive"
  git -C "$source" remote set-url origin "https://$module"
  (cd "$source" && goreleaser check)
  # Each other platform would compile every dependency again.
  sed "s/goos: .*/goos: [linux]/; s/goarch: .*/goarch: [$platform]/" "$source/.goreleaser.yaml" >"$WORK/goreleaser.yaml"
  (cd "$source" && goreleaser release --skip publish,announce --config "$WORK/goreleaser.yaml" &>"$WORK/logs/goreleaser.log")
  (cd "$source/dist" && sha256sum --check checksums.txt)
  mkdir "$WORK/unpacked"
  tar -xzf "$source/dist/usher_${version#v}_linux_$platform.tar.gz" -C "$WORK/unpacked"
  run_demo "$WORK/unpacked" $version

  step "Run the demo from go install"
  # Git takes the clone for the module's URL, and the module cache stands in for the proxy.
  env -C "$WORK" GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$source.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
    GOPRIVATE="$module" GOPROXY="file://$(go env GOMODCACHE)/cache/download" GOSUMDB=off GOMODCACHE="$WORK/modules" \
    GOBIN="$WORK/installed" go install -trimpath "$module/cmd/usher@$version" &>"$WORK/logs/install.log"
  run_demo "$WORK/installed" $version
}
