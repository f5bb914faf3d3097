# One setting for every build, so that all of them share Go's cache.
export CGO_ENABLED := 0
# The testbed runs this binary instead of building its own, so a target that uses the testbed depends on build.
export UNSTALE_TEST_BINARY := $(CURDIR)/bin/unstale

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/unstale
TOOLS := $(CACHE)/tools
# Cached findings hold absolute paths. Shared, they would be judged by the files of another checkout, which may be gone.
export GOLANGCI_LINT_CACHE := $(CACHE)/lint$(CURDIR)
GENERATED := api charts config docs
PACKAGES ?= ./...
FUZZTIME ?= 15s
POLICIES ?= 1000,5000
BROKERS := rocketmq pulsar kafka rabbitmq canal debezium
CLIENT_TOOLS := mysql8.4 redis8 jdk django5 django6
# make test leaves these to make test-all.
MUTANT_TESTS := ^TestCheckerCatches|^TestMutants
FAULT_TESTS := ^TestShortSchedule

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build the static binary bin/unstale.
	go build -ldflags "-X github.com/unstale/unstale/internal/cli.commit=$$(git rev-parse HEAD 2>/dev/null)" -o bin/unstale ./cmd/unstale

.PHONY: demo
demo: build ## Show a key going stale without unstale, and being removed with it.
	@mysql=$$(hack/tools.sh mysql8.4,mysql8.0,mysql9.6,mariadb) && redis=$$(hack/tools.sh redis7,redis8,valkey) && \
	go run ./hack/demo -mysql "$$mysql" -redis "$$redis"

.PHONY: sandbox
sandbox: build ## Open a shell with a database, a warm cache and unstale, in which to follow the manual.
	@mysql=$$(hack/tools.sh mysql8.4,mysql8.0,mysql9.6,mariadb) && redis=$$(hack/tools.sh redis7,redis8,valkey) && \
	go run ./hack/sandbox -mysql "$$mysql" -redis "$$redis"

.PHONY: test
test: build ## Test on real servers and in the simulation, in minutes. PACKAGES narrows the run.
	hack/test.sh -skip '$(MUTANT_TESTS)|$(FAULT_TESTS)' $(PACKAGES)

.PHONY: test-all
test-all: export SERVERS := all
test-all: test test-race test-mutants ## Also run every case on every server and through a relay, and the mutants. Fails unless it can get every server.
	hack/test.sh ./test/cases -every-server
	hack/test.sh ./test/cases -relay

.PHONY: test-mutants
test-mutants: build ## Put faults into the code, and see the checkers catch them.
	hack/test.sh -run '$(MUTANT_TESTS)' ./test/faults ./test/simulation

.PHONY: build-race test-race
build-race test-race: export CGO_ENABLED := 1
build-race test-race: export UNSTALE_TEST_BINARY := $(CURDIR)/bin/unstale-race
build-race:
	go build -race -o "$$UNSTALE_TEST_BINARY" ./cmd/unstale

test-race: build-race ## Run the unit tests, the short fault schedule and a short simulation under the race detector. Needs a C compiler.
	hack/test.sh -race -skip '^TestAnotherModuleImports' ./api/... ./cacheaside/... ./controllers/... ./internal/...
	hack/test.sh -race -run '$(FAULT_TESTS)' ./test/faults
	go test -race -count=1 -run '^TestSimulation$$' ./test/simulation -faults 400

.PHONY: fuzz
fuzz: ## Run every fuzz test for FUZZTIME. PACKAGES narrows the run.
	hack/fuzz.sh '$(FUZZTIME)' $(PACKAGES)

.PHONY: test-upgrade
test-upgrade: build ## Hand a running policy from each release to this build, and back. Needs Git's history.
	@hack/tools.sh mysql8.4,mysql9.6,mariadb redis8,redis7,valkey rabbitmq
	go test -count=1 -parallel=4 -tags upgrade ./test/compat -run ChangesHands

.PHONY: test-frameworks
test-frameworks: build ## Run the samples against the real frameworks. Installing Debian's Django, Rails and Laravel takes root.
	@hack/tools.sh frameworks django5 django6 wordpress mybatis mariadb redis8
	go test -count=1 -parallel=4 -tags frameworks ./test/frameworks

.PHONY: test-clients
test-clients: build ## Install the Spring and Django clients outside the checkout, and run applications on them.
	@hack/tools.sh $(CLIENT_TOOLS)
	go test -count=1 -timeout 20m -parallel=3 -tags clients ./test/clients $(ARGS)

.PHONY: bench-clients
bench-clients: build ## Measure a hit in each client, beside the stock backend.
	@hack/tools.sh $(CLIENT_TOOLS)
	go test -tags clients ./test/clients -run '^$$' -bench . -benchtime 1x -timeout 30m

.PHONY: test-broker-paths
test-broker-paths: build ## Run Canal and Debezium through real brokers, and the retry queue in RocketMQ and Pulsar.
	@hack/tools.sh mysql8.0 redis8 $(BROKERS)
	go test -count=1 -parallel=6 -tags brokers ./test/brokers
	go test -count=1 -parallel=6 -tags brokers ./test/cases -run '^TestPublished$$'
	go test -count=1 -parallel=6 -tags brokers ./internal/retry/worker -journals -skip Broker

.PHONY: test-brokers
test-brokers: test-broker-paths ## Also kill, cut off and empty each broker under load.
	go test -count=1 -timeout 1h -tags brokers ./test/faults -run '^TestEachBrokerFault$$' $(ARGS)

.PHONY: lint-java
lint-java: ## Lint the Spring client and the Java of the tests. Both are compiled with warnings as errors.
	@hack/tools.sh checkstyle
	"$(TOOLS)/checkstyle/bin/java" -Dorg.checkstyle.google.severity=error com.puppycrawl.tools.checkstyle.Main -c /google_checks.xml \
		clients/spring/src test/clients/testdata test/frameworks/testdata test/testbed/brokerbed/java

.PHONY: lint-python
lint-python: ## Lint and type-check the Django client and the Python of the tests.
	@hack/tools.sh python-lint
	"$(TOOLS)/python-lint/bin/ruff" check --no-cache --config clients/django/pyproject.toml clients/django test
	"$(TOOLS)/python-lint/bin/mypy" --strict --cache-dir=/dev/null --config-file clients/django/pyproject.toml \
		clients/django/src test/clients/testdata test/frameworks/testdata

.PHONY: lint-frameworks
lint-frameworks: ## Lint the Ruby and PHP of test-frameworks.
	@hack/tools.sh script-linters
	rubocop --cache false --disable-pending-cops test/frameworks
	phpcs --standard=PSR12 test/frameworks

.PHONY: races
races: build ## Force the classic cache races on real servers, and show which approach ends stale.
	@hack/tools.sh mysql8.4,mysql9.6,mariadb redis8,redis7,valkey
	go run ./test/races $(ARGS)

.PHONY: bench
bench: build ## Measure speed beside Canal and Debezium, memory, takeover, precision and sweeps. ARGS="-only bulk" narrows the run.
	@hack/tools.sh mysql8.0 mysql8.4 mysql9.6 mariadb redis8 $(BROKERS)
	go build -o bin/baseline ./test/bench/baseline
	go run ./test/bench $(ARGS)

.PHONY: bench-shared
bench-shared: build ## Measure 50 members on one relay, beside a policy that reads the binlog itself.
	@hack/tools.sh mysql8.4 redis8
	go run ./test/bench -only shared $(ARGS)

.PHONY: soak
soak: soak-simulation soak-servers soak-queries ## Run the three that follow. ARGS="-seed N" repeats their schedules.

.PHONY: soak-simulation
soak-simulation: ## Run 100,000 simulated faults, from a new seed.
	cd test/simulation && go test -count=1 -timeout 2h -run '^TestSimulation$$' -faults 100000 -seed "$$(date +%s)" $(ARGS)

.PHONY: soak-servers
soak-servers: build ## Run the long fault schedule on real servers, with every Redis mode, queue and broker.
	@hack/tools.sh mysql8.0 mysql8.4 mysql9.6 mariadb redis8 $(BROKERS)
	go test -tags soak -count=1 -timeout 2h -v ./test/faults -run TestSoak $(ARGS)

.PHONY: soak-queries
soak-queries: build ## Hold 5,000 random queries, from a new seed, to the answers of MySQL and MariaDB.
	@hack/tools.sh mysql8.4 mariadb redis8
	cd test/queries && go test -count=1 -timeout 2h -v -schemas 25 -seed "$$(date +%s)" $(ARGS)

.PHONY: e2e
e2e: build ## Build the image, and test it with real pods on a cluster of its own. Needs root.
	hack/e2e.sh

.PHONY: e2e-upgrade
e2e-upgrade: build ## Upgrade the first release's chart to this one, on real pods and under writes. Needs root and Git's history.
	E2E_RELEASE=08f5cdf hack/e2e.sh -test.run '^TestAnUpgradeFromTheRelease$$'

.PHONY: bench-operator
bench-operator: build ## Measure the operator with 1,000 and 5,000 policies, or with POLICIES=N,M.
	@hack/tools.sh kubernetes
	go test ./test/scale -run '^$$' -bench . -benchtime 1x -timeout 1h -policies $(POLICIES)

.PHONY: dist
dist: ## Build the release into dist/: binaries, the chart, the manifest, the JSON Schemas, the systemd unit and checksums.
	hack/dist.sh

.PHONY: test-dist
test-dist: dist ## Run the sample outside the checkout, with a binary from dist/ and one from go install.
	@hack/tools.sh mysql8.4,mysql8.0,mysql9.6,mariadb redis8,redis7,valkey
	go test -count=1 -timeout 20m -tags release ./test/release

.PHONY: generate
generate: ## Write the CRD and the other generated files.
	@hack/tools.sh controller-gen
	"$(TOOLS)/controller-gen/bin/controller-gen" object crd paths=./api/... output:crd:dir=config/crd
	hack/manifests.sh
	go run ./hack/schema config/schema
	go run ./hack/reference >docs/reference/fields.md

.PHONY: check-generated
check-generated: ## Fail if make generate changes anything.
	@before=$$(mktemp -d) && trap 'rm -rf "$$before"' EXIT && cp -R $(GENERATED) "$$before" && $(MAKE) -s generate && \
	for dir in $(GENERATED); do \
		diff -ru "$$before/$$dir" "$$dir" || { echo "The generated files were out of date; commit the new ones."; exit 1; }; \
	done

.PHONY: lint
# staticcheck holds about 3 GiB for the SQL parser's generated code, and the garbage collector would let that multiply.
lint: export GOMEMLIMIT := 6GiB
lint: ## Run go vet, golangci-lint, shellcheck and actionlint.
	@hack/tools.sh golangci-lint shellcheck actionlint
	go vet -tags brokers,clients,e2e,frameworks,record,release,soak,upgrade ./...
	"$(TOOLS)/golangci-lint/bin/golangci-lint" run ./...
	find . -name '*.sh' -exec "$(TOOLS)/shellcheck/bin/shellcheck" .ci/run {} +
	"$(TOOLS)/actionlint/bin/actionlint" -shellcheck "$(TOOLS)/shellcheck/bin/shellcheck" .github/workflows/*.yaml
