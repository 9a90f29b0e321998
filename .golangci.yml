version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      # Messages to a console or a buffer.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Data flows one way: a package imports only those before it here. Tests may look ahead.
      rules:
        compute:
          files: ["**/pkg/compute/**", "!$test"]
          deny:
            - &blob {pkg: github.com/usher-rec/usher/pkg/blob}
            - &dataset {pkg: github.com/usher-rec/usher/pkg/dataset}
            - &ingest {pkg: github.com/usher-rec/usher/pkg/ingest}
            - &model {pkg: github.com/usher-rec/usher/pkg/model}
            - &snapshot {pkg: github.com/usher-rec/usher/pkg/snapshot}
            - &store {pkg: github.com/usher-rec/usher/pkg/store}
            - &engine {pkg: github.com/usher-rec/usher/pkg/engine}
            - &measure {pkg: github.com/usher-rec/usher/pkg/measure}
            - &train {pkg: github.com/usher-rec/usher/pkg/train}
            - &evaluate {pkg: github.com/usher-rec/usher/pkg/evaluate}
            - &service {pkg: github.com/usher-rec/usher/pkg/service}
            - &server {pkg: github.com/usher-rec/usher/pkg/server}
            - &client {pkg: github.com/usher-rec/usher/pkg/client}
            - &cli {pkg: github.com/usher-rec/usher/pkg/cli}
        blob:
          files: ["**/pkg/blob/**", "!$test"]
          deny: [*dataset, *ingest, *model, *snapshot, *store, *engine, *measure, *train, *evaluate, *service, *server, *client, *cli]
        dataset:
          files: ["**/pkg/dataset/**", "!$test"]
          deny: [*ingest, *model, *snapshot, *store, *engine, *measure, *train, *evaluate, *service, *server, *client, *cli]
        ingest:
          files: ["**/pkg/ingest/**", "!$test"]
          deny: [*model, *snapshot, *store, *engine, *measure, *train, *evaluate, *service, *server, *client, *cli]
        model:
          files: ["**/pkg/model/**", "!$test", "!**/modeltest/**"]
          deny: [*snapshot, *store, *engine, *measure, *train, *evaluate, *service, *server, *client, *cli]
        snapshot:
          files: ["**/pkg/snapshot/**", "!$test"]
          deny: [*store, *engine, *measure, *train, *evaluate, *service, *server, *client, *cli]
        store:
          files: ["**/pkg/store/**", "!$test"]
          deny: [*engine, *measure, *train, *evaluate, *service, *server, *client, *cli]
        engine:
          files: ["**/pkg/engine/**", "!$test"]
          deny: [*measure, *train, *evaluate, *service, *server, *client, *cli]
        measure:
          files: ["**/pkg/measure/**", "!$test"]
          deny: [*train, *evaluate, *service, *server, *client, *cli]
        train:
          files: ["**/pkg/train/**", "!$test"]
          deny: [*evaluate, *service, *server, *client, *cli]
        evaluate:
          files: ["**/pkg/evaluate/**", "!$test"]
          deny: [*service, *server, *client, *cli]
        service:
          files: ["**/pkg/service/**", "!$test"]
          deny: [*server, *client, *cli]
        server:
          files: ["**/pkg/server/**", "!$test"]
          deny: [*client, *cli]
        client:
          files: ["**/pkg/client/**", "!$test"]
          deny: [*cli]
  exclusions:
    rules:
      # Assembly generators read best with avo's instructions unqualified.
      - path: gen/
        text: dot.imports|dot imports

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
