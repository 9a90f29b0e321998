# Only Go and make are needed: other tools are fetched by `go run`, unless these name installed ones.
GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
BUF ?= go run github.com/bufbuild/buf/cmd/buf@v1.66.0

# The packages whose goroutines share state.
CONCURRENT = blob compute/parallel engine store service server client

.PHONY: build demo test race lint generate bench

build:
	CGO_ENABLED=0 go build -o bin/usher ./cmd/usher

demo: build
	bin/usher demo

test:
	go test -timeout 15m ./...

race:
	CGO_ENABLED=1 go test -race -short $(CONCURRENT:%=./pkg/%/...)

lint:
	$(GOLANGCI_LINT) run ./...
	cd pkg/compute/kernel/gen && $(GOLANGCI_LINT) run ./...
	go vet ./...
	$(BUF) lint

generate:
	$(BUF) generate
	go generate ./pkg/compute/kernel

# See bench/README.md.
bench:
	bench/run $(SUITES)
