VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
export CGO_ENABLED = 0

GOLANGCI_VERSION = 2.15.0
GO_BIN = $(shell go env GOPATH)/bin
SHELL_SCRIPTS = $(shell find . -type f -not -path './.git/*' -not -path '*/testdata/*' \
	\( -name '*.sh' -o -perm -u+x -exec awk '{ exit !/^.!.*sh$$/ }' {} \; \) -print)

SHORT_VERSIONS = 1.30.3 1.31.4
DEFAULT_VERSION = 1.37.3
ALL_VERSIONS = 1.29.4 $(SHORT_VERSIONS) 1.32.3 1.33.4 1.34.3 1.35.12 1.36.8 $(DEFAULT_VERSION)
# RUN selects scenarios, as in: make e2e-all RUN=TestOperations
E2E = go test -C tests/e2e -tags e2e -count=1 -v -run '$(RUN)'

.PHONY: build install test lint e2e e2e-all conformance chaos soak bench demo dist clean

build:
	go build -ldflags '-X main.version=$(VERSION)' -o bin/installer ./cmd/installer

# install builds only what is out of date, so that `make build && sudo make install` needs no Go for root.
PREFIX ?= /usr/local
install: bin/installer
	scripts/install bin/installer '$(DESTDIR)$(PREFIX)'

bin/installer: $(wildcard $(shell git ls-files 2>/dev/null))
	$(MAKE) build
	touch $@

test:
	go test ./...

lint:
	'$(GO_BIN)/golangci-lint' version 2>/dev/null | grep -qwF '$(GOLANGCI_VERSION)' || \
		GOBIN='$(GO_BIN)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_VERSION)
	'$(GO_BIN)/golangci-lint' run ./...
	shellcheck -x $(SHELL_SCRIPTS)
	ruff check tests/lab
	ruff format --check tests/lab
	mypy --strict tests/lab

e2e: build
	NETWORK=calico tests/lab/lab build $(SHORT_VERSIONS) $(DEFAULT_VERSION)
	$(E2E) -short -timeout 45m

e2e-all: build
	NETWORK=calico tests/lab/lab build --debian-13 --vm --arm64 --addons --kubespray --s3 $(ALL_VERSIONS)
	NETWORK=flannel tests/lab/lab build $(DEFAULT_VERSION)
	NETWORK=cilium tests/lab/lab build $(DEFAULT_VERSION)
	test -f dist/SHA256SUMS || $(MAKE) dist
	$(E2E) -timeout 5h

conformance: RUN = TestConformance
conformance: build
	NETWORK=calico tests/lab/lab build --conformance $(DEFAULT_VERSION) 1.36.8
	CONFORMANCE=1 $(E2E) -timeout 2h

# SEED and FAULTS choose the faults. Three seeds in a row rotate each of the keys.
SEED ?= 1 2 3
chaos: RUN = TestChaos
chaos: build
	tests/lab/lab build $(SHORT_VERSIONS)
	for seed in $(SEED); do SEED=$$seed $(E2E) -timeout 2h || exit; done

# SEED and EDITS choose the edits, or ONLY names them.
soak: RUN = TestSoak
soak: build
	tests/lab/lab build 1.31.4
	$(E2E) -timeout 3h

ROUNDS ?= 3
# CAP is each host's percentage of a processor in the second half. Eight hosts then fit on two cores.
CAP ?= 25
bench: RUN = TestBench
bench: build
	tests/lab/lab build $(SHORT_VERSIONS) 1.32.3 1.33.4
	go run ./tests/sim/bench -cases all
	CAP= ROUNDS=$(ROUNDS) $(E2E) -timeout 5h
	CAP=$(CAP) ROUNDS=$(ROUNDS) $(E2E) -skip TestBenchData -timeout 12h

demo: build
	scripts/demo

# PLATFORMS chooses some, as in: make dist PLATFORMS='linux/amd64 darwin/arm64'
dist:
	scripts/dist '$(VERSION)' $(PLATFORMS)

clean:
	rm -rf bin dist
