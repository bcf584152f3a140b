version: "2"

run:
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [shoal.dev/shoal]

linters:
  default: none
  enable:
    - copyloopvar
    - depguard
    - errcheck
    - errorlint
    - ginkgolinter
    - gocritic
    - gomoddirectives
    - govet
    - ineffassign
    - misspell
    - nolintlint
    - revive
    - staticcheck
    - unconvert
    - unparam
    - unused

  exclusions:
    presets: [std-error-handling]
    rules:
      # Only what can be imported from outside must have a comment on every name.
      - {linters: [revive], text: "^exported: ", path: "(^|/)(internal|test|hack)/"}

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowedPackages: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega, github.com/onsi/gomega/gstruct]

    # Imports run one way: cmd → pkg/cli → pkg/internal → federation → scheduler → pkg/apis.
    # The pure packages of internal/ lie between the last two, and the others before scheduler.
    # In each rule the longest matching prefix decides.
    depguard:
      rules:
        everything:
          list-mode: lax
          deny:
            - {pkg: sigs.k8s.io/kubefed, desc: Shoal does not depend on KubeFed}
            - {pkg: k8s.io/client-go/kubernetes/fake, desc: &fake "test against the local fleet, internal/sandbox"}
            - {pkg: k8s.io/client-go/dynamic/fake, desc: *fake}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: *fake}
        product:
          list-mode: lax
          files:
            - ${config-path}/cmd/**
            - ${config-path}/config/**
            - ${config-path}/federation/**
            - ${config-path}/internal/**
            - ${config-path}/pkg/**
            - ${config-path}/scheduler/**
            - "!${config-path}/internal/{browser,sandbox,stage}/**"
            - "!$test"
          deny:
            - {pkg: shoal.dev/shoal/internal/browser, desc: &tests only tests may import it}
            - {pkg: shoal.dev/shoal/internal/sandbox, desc: *tests}
            - {pkg: shoal.dev/shoal/internal/stage, desc: *tests}
            - {pkg: shoal.dev/shoal/internal/simulation, desc: *tests}
        cmd:
          list-mode: lax
          files: ["${config-path}/cmd/**", "!$test"]
          allow: [shoal.dev/shoal/pkg/cli]
          deny:
            - {pkg: shoal.dev/shoal, desc: cmd imports only pkg/cli}
        commands:
          list-mode: lax
          files: ["${config-path}/pkg/internal/**", "!$test"]
          deny:
            - pkg: shoal.dev/shoal/pkg/cli
              desc: &direction "imports run one way: cmd → pkg/cli → pkg/internal → federation → scheduler → pkg/apis"
        federation:
          list-mode: lax
          files: ["${config-path}/federation/**", "${config-path}/config/**", "!$test"]
          allow: [shoal.dev/shoal/pkg/apis]
          deny:
            - {pkg: shoal.dev/shoal/pkg, desc: *direction}
        shared:
          list-mode: lax
          files: ["${config-path}/internal/{fleetclient,protocol,render}/**", "!$test"]
          allow: [shoal.dev/shoal/internal, shoal.dev/shoal/pkg/apis, shoal.dev/shoal/scheduler]
          deny:
            - {pkg: shoal.dev/shoal, desc: *direction}
        scheduler:
          list-mode: lax
          files:
            - ${config-path}/scheduler/**
            - &shared "${config-path}/internal/{failover,fleetapi,jsontree,limits,podstatus,times,wording}/**"
            - "!$test"
          allow:
            - shoal.dev/shoal/internal/failover
            - shoal.dev/shoal/internal/fleetapi
            - shoal.dev/shoal/internal/podstatus
            - shoal.dev/shoal/internal/times
            - shoal.dev/shoal/internal/wording
            - shoal.dev/shoal/pkg/apis
          deny:
            - {pkg: shoal.dev/shoal, desc: *direction}
        apis:
          list-mode: lax
          files: ["${config-path}/pkg/apis/**", "!$test"]
          allow: [shoal.dev/shoal/pkg/apis]
          deny:
            - {pkg: shoal.dev/shoal, desc: *direction}
        pure:
          list-mode: lax
          files: ["${config-path}/scheduler/**", *shared, "${config-path}/internal/protocol/**", "${config-path}/pkg/apis/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: &client scheduler and what it imports use no client}
            - {pkg: k8s.io/cli-runtime, desc: *client}
            - {pkg: k8s.io/apiextensions-apiserver/pkg/client, desc: *client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: *client}
            - {pkg: net/http, desc: *client}
