name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  make:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        targets: [check-generated lint lint-java lint-python, test-all, test-clients, test-broker-paths, test-upgrade, demo, test-dist]
    steps:
    - uses: actions/checkout@v4
      with:
        fetch-depth: 0 # make test-upgrade builds each release
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    # The runner's conda gets the servers from conda-forge.
    - run: echo "$CONDA/condabin" >> "$GITHUB_PATH"
    - run: make ${{ matrix.targets }}

  as-root:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        targets: [e2e, e2e-upgrade, test-frameworks lint-frameworks]
    steps:
    - uses: actions/checkout@v4
      with:
        fetch-depth: 0 # make e2e-upgrade builds the release
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    - run: sudo env "PATH=$PATH:$CONDA/condabin" "GOCACHE=$(go env GOCACHE)" "GOMODCACHE=$(go env GOMODCACHE)" GOFLAGS=-buildvcs=false make ${{ matrix.targets }}
