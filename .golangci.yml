version: "2"
run:
  build-tags: [brokers, clients, e2e, frameworks, record, release, soak, upgrade]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, durationcheck, errorlint, gocritic, intrange, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    # The layout of docs/internals/architecture.md. A rule denies all of the module but api/ and the folders that it allows, which
    # are its own and those of the lines below it. Tests may import anything.
    depguard:
      rules:
        row:
          files: ["**/internal/row/**", "!$test"]
          list-mode: lax
          allow: [&row github.com/unstale/unstale/internal/row, &api github.com/unstale/unstale/api]
          deny: &module [{pkg: github.com/unstale/unstale/, desc: a line of the layout imports only the lines below it}]
        problem:
          files: ["**/internal/problem/**", "!$test"]
          list-mode: lax
          allow: [&problem github.com/unstale/unstale/internal/problem, *api]
          deny: *module
        wait:
          files: ["**/internal/wait/**", "!$test"]
          list-mode: lax
          allow: [&wait github.com/unstale/unstale/internal/wait, *api]
          deny: *module
        policy:
          files: ["**/internal/policy/**", "!$test"]
          list-mode: lax
          allow: [&policy github.com/unstale/unstale/internal/policy, *row, *problem, *wait, *api, &crd github.com/unstale/unstale/config/crd]
          deny: *module
        worker:
          files: ["**/internal/worker/**", "!$test"]
          list-mode: lax
          allow: [&worker github.com/unstale/unstale/internal/worker, *row, *problem, *wait, *api]
          deny: *module
        contract:
          files: ["**/internal/contract/**", "!$test"]
          list-mode: lax
          allow: [&contract github.com/unstale/unstale/internal/contract, *row, *problem, *wait, *api]
          deny: *module
        rules:
          files: ["**/internal/rules/**", "!$test"]
          list-mode: lax
          allow: [&rules github.com/unstale/unstale/internal/rules, *policy, *worker, *contract, *row, *problem, *wait, *api]
          deny: *module
        broker:
          files: ["**/internal/broker/**", "!$test"]
          list-mode: lax
          allow: [&broker github.com/unstale/unstale/internal/broker, *rules, *policy, *worker, *contract, *row, *problem, *wait, *api]
          deny: *module
        source:
          files: ["**/internal/source/**", "!$test"]
          list-mode: lax
          allow: [&source github.com/unstale/unstale/internal/source, *broker, *rules, *policy, *worker, *contract, *row, *problem, *wait, *api]
          deny: *module
        cache:
          files: ["**/internal/cache/**", "!$test"]
          list-mode: lax
          allow: [&cache github.com/unstale/unstale/internal/cache, *source, *broker, *rules, *policy, *worker, *contract, *row, *problem, *wait, *api]
          deny: *module
        retry:
          files: ["**/internal/retry/**", "!$test"]
          list-mode: lax
          allow: [&retry github.com/unstale/unstale/internal/retry, *cache, *source, *broker, *rules, *policy, *worker, *contract, *row, *problem, *wait, *api]
          deny: *module
        jobs:
          files: ["**/internal/jobs/**", "!$test"]
          list-mode: lax
          allow: [&jobs github.com/unstale/unstale/internal/jobs, *retry, *cache, *source, *broker, *rules, *policy, *worker, *contract, *row, *problem, *wait, *api]
          deny: *module
        syncer:
          files: ["**/internal/syncer/**", "!$test"]
          list-mode: lax
          allow: [&syncer github.com/unstale/unstale/internal/syncer, *jobs, *retry, *cache, *source, *broker, *rules, *policy, *worker, *contract, *row, *problem, *wait, *api]
          deny: *module
        relay:
          files: ["**/internal/relay/**", "!**/internal/source/**", "!$test"]
          list-mode: lax
          allow: [github.com/unstale/unstale/internal/relay, *source, *policy, *worker, *problem, *wait, *api]
          deny: *module
        rollout:
          files: ["**/internal/rollout/**", "!$test"]
          list-mode: lax
          allow: [*policy, *worker, *problem, *wait, *api]
          deny: *module
        inspect:
          files: ["**/internal/inspect/**", "!$test"]
          list-mode: lax
          allow: [&inspect github.com/unstale/unstale/internal/inspect, *syncer, *jobs, *retry, *cache, *source, *broker, *rules, *policy, *worker, *contract, *row, *problem, *wait, *api]
          deny: *module
        cli:
          files: ["**/internal/cli/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/unstale/unstale/test, desc: test helpers are for tests}]
        # A new folder can import nothing of ours until it has a line above.
        unplaced:
          files: ["**/internal/**", "!$test", "!**/internal/{cli,inspect,rollout,syncer,relay,jobs,retry,cache,source,broker,rules,policy,worker,contract,row,problem,wait}/**"]
          list-mode: lax
          deny: *module
        # The checker of the simulation, and its Redis and network, share no code with the product.
        independent:
          files: ["**/test/simulation/{checker,simredis,simnet}/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/yuin/gopher-lua, github.com/unstale/unstale/test/simulation/simnet]
        one-parser:
          files: ["**/internal/**", "!$test", "!**/internal/rules/query/**", "!**/internal/source/mysql/**"]
          list-mode: lax
          deny: [{pkg: github.com/pingcap, desc: only internal/rules/query reads a policy's SQL}]
        only-commands-pick:
          files: ["**/internal/**", "**/controllers/**", "**/cacheaside/**", "!$test", "!**/internal/cli/**", "!**/internal/relay/**", "!**/internal/source/{mysql,stream,shared}/**"]
          list-mode: lax
          deny:
          - {pkg: github.com/unstale/unstale/internal/source/, desc: only internal/cli picks a source}
          - {pkg: github.com/go-mysql-org, desc: only internal/source/mysql knows MySQL}
          - {pkg: github.com/unstale/unstale/internal/retry/redisqueue, desc: only internal/cli picks a queue}
          - {pkg: github.com/unstale/unstale/internal/retry/rabbitqueue, desc: only internal/cli picks a queue}
          - {pkg: github.com/unstale/unstale/internal/retry/journalqueue, desc: only internal/cli picks a queue}
          - {pkg: github.com/unstale/unstale/internal/policy/policyfile, desc: it links the code of the API server}
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/unstale/unstale]
