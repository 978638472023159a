GO ?= go
VERSION ?= $(patsubst v%,%,$(shell git describe --tags --match 'v[0-9]*' 2>/dev/null || echo 0.1.0-dev))
COMMIT ?= $(shell git rev-parse --short=12 HEAD 2>/dev/null)
LDFLAGS = -s -w -X loopx/internal/cli.version=$(VERSION) -X loopx/internal/cli.commit=$(COMMIT)
PREFIX ?= $(HOME)/.local
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist
BUILDFLAGS ?= -trimpath

.PHONY: build install dist test drills soak lint lint-web demo demo-research bench docs clean

build:
	CGO_ENABLED=0 $(GO) build -ldflags '$(LDFLAGS)' -o bin/loopx ./cmd/loopx

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install bin/loopx '$(DESTDIR)$(PREFIX)/bin/loopx'

dist:
	VERSION='$(VERSION)' BUILDFLAGS='$(BUILDFLAGS)' LDFLAGS='$(LDFLAGS)' TARGETS='$(TARGETS)' DIST='$(DIST)' scripts/dist.sh

# Tests often wait for a process or the clock, so more packages run at once than there are cores, the slowest first.
TESTJOBS ?= $(shell echo $$(($$(getconf _NPROCESSORS_ONLN) + 3)))
SLOWEST = $(addprefix ./test/,share landing runner proof harness core github cheats)

# TESTFLAGS=-race adds the race detector. Only that needs cgo, and without it the tests reuse what build compiled.
test: build
	CGO_ENABLED=$(if $(findstring -race,$(TESTFLAGS)),1,0) LOOPX_TEST_BINARY='$(CURDIR)/bin/loopx' \
		$(GO) test -count=1 -vet=off -timeout 60m -p $(TESTJOBS) $(TESTFLAGS) $(SLOWEST) ./...
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null || echo 'No Chromium is on PATH, so the browser tests of the dashboard were skipped.'
	@test -n "$$LOOPX_TEST_CLIENTS" || echo 'LOOPX_TEST_CLIENTS is not set, so the tests in the real agent clients were skipped. .ci/run installs them.'

# The drills of shared goals and of git gc at full size, and every cheat by every door, which takes many minutes.
drills: build
	LOOPX_TEST_BINARY='$(CURDIR)/bin/loopx' $(GO) test -count=1 -timeout 60m ./test/share -run 'Eight|Converge' -full
	LOOPX_TEST_BINARY='$(CURDIR)/bin/loopx' $(GO) test -count=1 -timeout 60m ./test/cheats -full
	LOOPX_TEST_BINARY='$(CURDIR)/bin/loopx' $(GO) test -count=1 -timeout 60m -v ./test/landing -run Drill -full
	LOOPX_TEST_BINARY='$(CURDIR)/bin/loopx' $(GO) test -count=1 -timeout 60m ./test/core -run PruneBeside -full
	$(GO) test -count=1 -timeout 60m ./test/spend -seeds 20
	$(GO) test -count=1 -timeout 60m ./kernel -run EverySum -seeds 600

# A week alone in about eight minutes. SOAK="-seed 2 -peers 0 -day 3m" plays another.
soak: build
	LOOPX_TEST_BINARY='$(CURDIR)/bin/loopx' $(GO) test -count=1 -timeout 120m -v ./test/soak -full $(SOAK)

lint:
	$(GO) vet ./...
	golangci-lint run ./...

# Needs tsc and biome, which .ci/setup/dashboard.sh installs.
lint-web:
	cd internal/dashboard && tsc -p tsconfig.json && tsc -p tsconfig.worker.json && biome check --error-on-warnings
	cd internal/harness/plugins && tsc -p tsconfig.json && biome check --error-on-warnings

demo: build
	PATH='$(CURDIR)/bin':"$$PATH" sh examples/demo.sh

# DIR=path keeps the repository, and WORLD=7 chooses the data.
demo-research: build
	PATH='$(CURDIR)/bin':"$$PATH" sh examples/knn/demo.sh

# SUITES=core runs one suite.
bench: build
	$(GO) run ./test/bench $(SUITES)

# Writes docs/commands.md from the commands' own help.
docs:
	$(GO) test ./internal/cli -run TestCommandReference -update

clean:
	rm -rf bin dist
