name: CI
on:
  push:
    branches: [main]
    tags: [v*]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    # The runner comes with Chrome and with conda, which installs the control plane.
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    - run: make test
    - run: make test-browser
    - run: make test-oldest
    - run: make lint
  nodes:
    runs-on: ubuntu-24.04
    timeout-minutes: 25
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    # Go refuses to stamp a build from another user's checkout.
    - run: sudo git config --system --add safe.directory "$PWD"
    - run: sudo env "PATH=$PATH" make test-nodes
  package:
    if: startsWith(github.ref, 'refs/tags/')
    needs: [test, nodes]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
    - uses: actions/checkout@v4
      with:
        fetch-depth: 0
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    - run: make dist image
    - uses: actions/upload-artifact@v4
      with:
        name: dist
        path: dist/
