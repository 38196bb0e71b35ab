version: "2"
run:
  build-tags: [browser, nodes]
linters:
  default: standard
  enable:
  - bodyclose
  - errorlint
  - gocritic
  - misspell
  - revive
  - unconvert
  - unparam
  exclusions:
    presets:
    # A name that explains itself needs no comment.
    - comments
    # Close and printing.
    - std-error-handling
    rules:
    # Tests describe clusters with the builders, and read better without a prefix.
    - path: _test\.go|(^|/)e2e/
      source: internal/testing/build"
      text: dot.imports
formatters:
  enable:
  - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
