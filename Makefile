VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
NODES ?= 5000
PODS ?= 0
TRIALS ?= 200

DIST ?= dist
IMAGE_PLATFORMS ?= linux/amd64 linux/arm64 linux/arm/v7
DIST_PLATFORMS ?= $(IMAGE_PLATFORMS) darwin/amd64 darwin/arm64

# As for a release, so that everything shares one build cache.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath
# e2e/tools.sh and the rig then take the Kubernetes servers from a folder of that version.
export REFLEX_KUBERNETES := $(KUBERNETES)

CONTROL_PLANE := etcd kube-apiserver kube-scheduler kube-controller-manager kubectl prometheus
RELEASE := go run ./internal/release -version='$(VERSION)' -out='$(DIST)'
# These run on one goroutine, where the race detector only costs time.
PROPERTIES := NothingIsMissed|HostileCluster|ComesToRest|DryRunChangesNothing
# Vetting is the lint target's job, and on a new machine it takes minutes.
GO_TEST := go test -vet=off
# The race build compiles every dependency again; its reports need no debug symbols.
RACE := -race -gcflags=all=-dwarf=false
# What depends most on the Kubernetes version: scores, evictions, controllers, leases and the chart.
MAIN_PATHS := WithTheScheduler|TestTaintMoves|TestBudgetIsAwaited|TestASurgeMoves|TestAnOrderedStatefulSet|TestAJobThat|TestWarmStandby|TestTheChartWorks
# e2e/nodes names these too.
TEST_IMAGE_VERSIONS := v0.0.1 v0.0.2
WITH_BINARY := REFLEX_BINARY="$(CURDIR)/bin/reflex"

.DEFAULT_GOAL := help
.PHONY: help build tools test test-unit test-e2e test-oldest test-browser test-nodes lint demo bench manifests image dist release
# The end-to-end tests should not share the machine with a compiler.
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/reflex
	go build -ldflags "-X main.version=$(VERSION)" -o bin/reflex ./cmd/reflex

tools: ## Find or install the control plane that tests, demo and benchmark run
	@e2e/tools.sh $(CONTROL_PLANE) >/dev/null

test: tools test-unit test-e2e ## Run the unit and end-to-end tests

test-unit: ## Run the unit tests with the race detector
	CGO_ENABLED=1 $(GO_TEST) $(RACE) -skip='$(PROPERTIES)' $$(go list ./... | grep -v /e2e)
	$(GO_TEST) -run='$(PROPERTIES)' ./internal/engine

# Each package starts a control plane, so they take turns.
test-e2e: tools build ## Run the end-to-end tests; RUN=regexp picks some, KUBERNETES=1.30 to 1.34 a version
	@e2e/tools.sh helm git tar >/dev/null
	$(WITH_BINARY) $(GO_TEST) -p=1 -count=1 -timeout=25m -run='$(RUN)' ./e2e/...

test-oldest: ## Run the main end-to-end tests on Kubernetes 1.30
	$(MAKE) test-e2e KUBERNETES=1.30 RUN='$(MAIN_PATHS)'

test-browser: tools build ## Test the status page in Chromium or Chrome, which must be installed
	$(WITH_BINARY) $(GO_TEST) -tags=browser -count=1 -run='^TestInABrowser' ./e2e

# The check comes first, so that nothing is installed or built in vain. The upgrade test needs two images.
test-nodes: ## Test the image and the chart on real kubelets and containerd; needs Linux and root
	$(if $(filter Linux:0,$(shell uname -s):$(shell id -u)),,$(error make test-nodes needs Linux and root))
	@e2e/tools.sh $(CONTROL_PLANE) kubelet helm >/dev/null
	@e2e/container-runtime.sh
	for version in $(TEST_IMAGE_VERSIONS); do \
		go run ./internal/release -version=$$version -out=bin/images/$$version -platforms=linux/$$(go env GOARCH) image || exit; \
	done
	$(MAKE) build
	$(WITH_BINARY) $(GO_TEST) -tags=nodes -count=1 -timeout=15m -v -run='$(RUN)' ./e2e/nodes

# Cached findings carry their paths, so checkouts cannot share a cache.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
lint: ## Run go vet and golangci-lint
	go vet -tags=browser,nodes ./...
	linter=$$(e2e/tools.sh golangci-lint) && "$$linter" run ./...

demo: tools build ## Watch each trigger move pods; KEEP=1 leaves the cluster up
	@go build -o bin/demo ./e2e/demo
	@$(WITH_BINARY) bin/demo $(if $(filter-out 0,$(KEEP)),-keep)

# The parts are reaction, scaling, soak, agreement, landings, packing, trace, cost, makeroom, tenth, autoscaler, drain and speed.
# BENCH_FLAGS takes any other flag of `bin/bench -help`.
bench: tools build ## Measure; ONLY=name picks a part, PEER=path and AUTOSCALER=path add peers, TRACE=folder has openb
	@go build -o bin/bench ./e2e/bench
ifneq ($(ONLY),speed)
	@$(WITH_BINARY) bin/bench -nodes=$(NODES) -pods=$(PODS) -trials=$(TRIALS) -peer='$(PEER)' -trace='$(TRACE)' \
		-autoscaler='$(AUTOSCALER)' -only='$(ONLY)' $(BENCH_FLAGS)
endif
ifeq ($(filter-out speed,$(ONLY)),)
	$(GO_TEST) -run='^$$' -bench=. ./internal/... ./watchers
endif

manifests: ## Generate the plain manifests in deploy/ from the chart
	deploy/generate.sh

image: ## Build dist/reflex-image.tar; IMAGE=example.com/reflex[:tag] also pushes it
	$(RELEASE) -platforms='$(IMAGE_PLATFORMS)' -push='$(IMAGE)' image

dist: ## Build archives and their checksums in dist/
	$(RELEASE) -platforms='$(DIST_PLATFORMS)' dist

release: ## Build a release in dist/, and push its image and chart; needs VERSION, REGISTRY, REPOSITORY and HOMEPAGE
	$(RELEASE) -platforms='$(DIST_PLATFORMS)' -image-platforms='$(IMAGE_PLATFORMS)' \
		-registry='$(REGISTRY)' -repository='$(REPOSITORY)' -homepage='$(HOMEPAGE)' publish
