GO    ?= go
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/restack

.PHONY: build install test lint api fuzz proof guards demo e2e dist bench

build:
	$(GO) build -o bin/restack ./cmd/restack

# Into GOBIN, which is ~/go/bin unless set.
install:
	$(GO) install ./cmd/restack

# RACE=1 adds the race detector, which needs a C compiler.
test:
	$(GO) test $(if $(filter-out 0,$(RACE)),-race -timeout 30m) $(TESTFLAGS) ./...

lint:
	.ci/install-lint "$(CACHE)/bin"
	"$(CACHE)/bin/golangci-lint" run --allow-parallel-runners ./...

api:
	.ci/api

# FUZZTIME is for each parser.
fuzz:
	GO="$(GO)" .ci/fuzz $(or $(FUZZTIME),1m)

# RESTACK_PROOF_SEEDS is how many histories to run. RESTACK_PROOF_SEED repeats one, and prints it.
proof:
	RESTACK_PROOF_SEEDS=$(or $(RESTACK_PROOF_SEEDS),1000000) $(GO) test -count=1 -timeout 0 -v -run '^TestHistories$$' $(TESTFLAGS) ./internal/proof

# GUARDSFLAGS='pause send-lease' picks some, and -list names them all.
guards:
	GO="$(GO)" $(GO) run ./internal/guards $(GUARDSFLAGS)

demo: build
	@$(GO) run ./internal/demo bin/restack

# The test cache cannot see the binary's sources, hence -count=1.
e2e:
	.ci/install-moto "$(CACHE)/moto"
	MOTO_SERVER="$(CACHE)/moto/bin/moto_server" $(GO) test -tags e2e -count=1 $(TESTFLAGS) ./internal/e2e

# Binaries, packages and checksums, into dist/. VERSION is git's unless given.
dist:
	.ci/install-nfpm "$(CACHE)/bin"
	GO="$(GO)" packaging/dist "$(CACHE)/bin/nfpm"

# BENCHFLAGS='-rows 100,changed -runs 3' picks the work.
bench: build
	.ci/install-moto "$(CACHE)/moto"
	.ci/install-terraform "$(CACHE)/terraform"
	@$(GO) run ./internal/bench -moto "$(CACHE)/moto" -terraform "$(CACHE)/terraform" $(BENCHFLAGS)
