GO ?= go
VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo dev)
COMMIT ?= $(shell git rev-parse --short=12 HEAD 2>/dev/null)
LDFLAGS = -s -w -X loopx/internal/cli.version=$(VERSION) -X loopx/internal/cli.commit=$(COMMIT)
PREFIX ?= $(HOME)/.local

.PHONY: build install test lint demo bench docs clean

build:
	CGO_ENABLED=0 $(GO) build -ldflags '$(LDFLAGS)' -o bin/loopx ./cmd/loopx

install: build
	install -d '$(PREFIX)/bin'
	install bin/loopx '$(PREFIX)/bin/loopx'

# TESTFLAGS=-race adds the race detector.
test: build
	LOOPX_TEST_BINARY='$(CURDIR)/bin/loopx' $(GO) test -count=1 -timeout 30m $(TESTFLAGS) ./...

lint:
	$(GO) vet ./...
	golangci-lint run ./...

demo: build
	PATH='$(CURDIR)/bin':"$$PATH" sh examples/demo.sh

# SUITES=core runs one suite.
bench: build
	$(GO) run ./internal/bench $(SUITES)

# Writes docs/commands.md from the commands' own help.
docs:
	$(GO) test ./internal/cli -run TestCommandReference -update

clean:
	rm -rf bin
