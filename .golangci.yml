version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, revive, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      # One rule for each layer, from the top: only the excepted folders may import it.
      # A package that no rule names is in the bottom layer.
      rules:
        procedures:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!**/{tests,cmd,procedures}/**"
          deny:
            - {pkg: installer/procedures$, desc: "it is in a higher layer"}
        several-clusters:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!**/{tests,cmd,internal/federation}/**"
          deny:
            - {pkg: installer/internal/federation, desc: "install and upgrade know nothing of it"}
            - {pkg: installer/internal/capi, desc: "install and upgrade know nothing of it"}
        cluster:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!**/{tests,cmd,procedures,internal/federation,internal/capi,internal/support,internal/preflight,internal/status,internal/cluster}/**"
          deny:
            - {pkg: installer/internal/preflight$, desc: "it is in a higher layer"}
            - {pkg: installer/internal/support$, desc: "it is in a higher layer"}
            - {pkg: installer/internal/status$, desc: "it is in a higher layer"}
            - {pkg: installer/internal/cluster$, desc: "it is in a higher layer"}
        components:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!**/{tests,cmd,procedures,internal/federation,internal/capi,internal/support,internal/preflight,internal/status,internal/cluster}/**"
          deny:
            - {pkg: installer/internal/component/, desc: "components do not import each other, and lower layers do not import them"}
        resources:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!**/{tests,cmd,procedures,internal/federation,internal/capi,internal/support,internal/preflight,internal/status,internal/cluster,internal/component,internal/resource}/**"
          deny:
            - {pkg: installer/internal/resource$, desc: "it is in a higher layer"}
        host:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!**/{tests,cmd,procedures,internal/federation,internal/capi,internal/support,internal/preflight,internal/status,internal/cluster,internal/component,internal/resource,internal/host}/**"
          deny:
            - {pkg: installer/internal/host$, desc: "it is in a higher layer"}
        services:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!**/{tests,cmd,procedures,internal/federation,internal/capi,internal/support,internal/preflight,internal/status,internal/cluster,internal/component,internal/resource,internal/host,enrichment,ssh,internal/kube,internal/kubeadmconfig,internal/report,internal/lock,internal/backup,internal/policy,internal/bundle,internal/helm,internal/web}/**"
          deny:
            - {pkg: installer/enrichment$, desc: "it is in a higher layer"}
            - {pkg: installer/ssh$, desc: "it is in a higher layer"}
            - {pkg: installer/internal/kube$, desc: "it is in a higher layer"}
            - {pkg: installer/internal/kubeadmconfig$, desc: "it is in a higher layer"}
            - {pkg: installer/internal/report$, desc: "it is in a higher layer"}
            - {pkg: installer/internal/lock$, desc: "it is in a higher layer"}
            - {pkg: installer/internal/backup$, desc: "it is in a higher layer"}
            - {pkg: installer/internal/policy$, desc: "it is in a higher layer"}
            - {pkg: installer/internal/bundle$, desc: "it is in a higher layer"}
            - {pkg: installer/internal/helm$, desc: "it is in a higher layer"}
            - {pkg: installer/internal/web$, desc: "it is in a higher layer"}
        model:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!**/{tests,cmd,procedures,internal/federation,internal/capi,internal/support,internal/preflight,internal/status,internal/cluster,internal/component,internal/resource,internal/host,enrichment,ssh,internal/kube,internal/kubeadmconfig,internal/report,internal/lock,internal/backup,internal/policy,internal/bundle,internal/helm,internal/web,internal/engine,schema,scripts,internal/inventory,internal/catalog}/**"
          deny:
            - {pkg: installer/internal/engine$, desc: "it is in a higher layer"}
            - {pkg: installer/schema$, desc: "it is in a higher layer"}
            - {pkg: installer/internal/inventory$, desc: "it is in a higher layer"}
            - {pkg: installer/internal/catalog$, desc: "it is in a higher layer"}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
