version: "2"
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
formatters:
  enable:
  - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
