# goreleaser release --snapshot --clean builds the archives into dist/ and publishes nothing.
version: 2
project_name: usher

builds:
  - main: ./cmd/usher
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/usher-rec/usher/internal/version.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files: [LICENSE, README*, docs, proto]

checksum:
  name_template: checksums.txt

release:
  draft: true
