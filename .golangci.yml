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

    # Imports run one way: cmd → pkg/cli → federation → scheduler → pkg/apis. The compiler keeps each folder's internal/
    # to itself. Of the shared internal/, protocol and render come before scheduler, and the rest after it.
    # In each rule the longest matching prefix decides.
    depguard:
      rules:
        everything:
          list-mode: lax
          deny:
            - {pkg: sigs.k8s.io/kubefed, desc: Shoal does not depend on KubeFed}
            - {pkg: k8s.io/client-go/kubernetes/fake, desc: &fake "test against the local fleet, test/framework/sandbox"}
            - {pkg: k8s.io/client-go/dynamic/fake, desc: *fake}
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: *fake}
        product:
          list-mode: lax
          files: ["${config-path}/{cmd,config,federation,internal,pkg,scheduler}/**", "!$test"]
          deny:
            - {pkg: shoal.dev/shoal/test, desc: only tests may import it}
        cmd:
          list-mode: lax
          files: ["${config-path}/cmd/**", "!$test"]
          allow: [shoal.dev/shoal/pkg/cli]
          deny:
            - {pkg: shoal.dev/shoal, desc: cmd imports only pkg/cli}
        federation:
          list-mode: lax
          files: ["${config-path}/federation/**", "${config-path}/config/**", "!$test"]
          allow: [shoal.dev/shoal/pkg/apis]
          deny:
            - {pkg: shoal.dev/shoal/pkg, desc: &direction "imports run one way: cmd → pkg/cli → federation → scheduler → pkg/apis"}
        shared:
          list-mode: lax
          files: ["${config-path}/internal/**", "!$test"]
          allow: [shoal.dev/shoal/internal, shoal.dev/shoal/pkg/apis, shoal.dev/shoal/scheduler]
          deny:
            - {pkg: shoal.dev/shoal, desc: *direction}
        scheduler:
          list-mode: lax
          files:
            - ${config-path}/scheduler/**
            - &pure "${config-path}/internal/{kinds,ownership,podspec,render/jsontree,util}/*.go"
            - "!${config-path}/internal/kinds/reader/**"
            - "!$test"
          allow:
            - shoal.dev/shoal/internal/kinds$
            - shoal.dev/shoal/internal/ownership
            - shoal.dev/shoal/internal/podspec
            - shoal.dev/shoal/internal/render/jsontree
            - shoal.dev/shoal/internal/util
            - shoal.dev/shoal/pkg/apis
            - shoal.dev/shoal/scheduler/internal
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
          files: ["${config-path}/scheduler/**", *pure, "${config-path}/internal/protocol/**", "${config-path}/pkg/apis/**",
            "!${config-path}/internal/kinds/reader/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: &client scheduler and what it imports use no client}
            - {pkg: k8s.io/cli-runtime, desc: *client}
            - {pkg: k8s.io/apiextensions-apiserver/pkg/client, desc: *client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: *client}
            - {pkg: net/http, desc: *client}
