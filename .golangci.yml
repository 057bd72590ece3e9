version: "2"

run:
  build-tags: [e2e]

# tests/layers checks which package may import which.
linters:
  default: standard
  enable: [errorlint, gocritic, gocyclo, lll, misspell, revive, unconvert]
  settings:
    gocyclo: {min-complexity: 20}
    lll: {line-length: 120}
  exclusions:
    presets: [std-error-handling]
    rules:
      # A table's row reads best on one line.
      - {path: '_test\.go$|^tests/', linters: [lll], text: 'is 1[2-5]\d characters'}
      - {path: '_test\.go$|^tests/', linters: [gocyclo]}
      # The age of most hosts knows only the classic keys.
      - {linters: [staticcheck], text: 'SA1019: filippo.io/age'}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
