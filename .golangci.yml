version: "2"

run:
  build-tags: [e2e]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/restack/restack]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, unconvert, unparam]
  settings:
    misspell:
      # Typed on purpose, to test suggestions.
      ignore-rules: [defualt, nmae, paramters]
    # The import order of docs/design.md, a rule for each row. Only the packages
    # of the top row may use one another. Tests may wire any rows together.
    depguard:
      rules:
        base:
          list-mode: lax
          files:
            - ${config-path}/internal/addr/**
            - ${config-path}/internal/awsclient/**
            - ${config-path}/internal/cfn/**
            - ${config-path}/internal/hashing/**
            - ${config-path}/internal/hook/**
            - ${config-path}/internal/paramfile/**
            - ${config-path}/internal/schedule/**
            - ${config-path}/internal/secret/**
            - ${config-path}/internal/template/**
            - ${config-path}/internal/text/**
            - ${config-path}/internal/window/**
            - "!$test"
          allow:
            - github.com/restack/restack/internal/addr$
            - github.com/restack/restack/internal/awsclient$
            - github.com/restack/restack/internal/cfn$
            - github.com/restack/restack/internal/hashing$
            - github.com/restack/restack/internal/paramfile$
            - github.com/restack/restack/internal/schedule$
            - github.com/restack/restack/internal/secret$
            - github.com/restack/restack/internal/template$
            - github.com/restack/restack/internal/text$
          deny:
            - pkg: github.com/restack/restack/
              desc: a package imports only from the rows above it
        store:
          list-mode: lax
          files:
            - ${config-path}/store/**
            - "!$test"
          allow:
            - github.com/restack/restack/internal/mount$
            - github.com/restack/restack/internal/addr$
            - github.com/restack/restack/internal/awsclient$
            - github.com/restack/restack/internal/cfn$
            - github.com/restack/restack/internal/hashing$
            - github.com/restack/restack/internal/paramfile$
            - github.com/restack/restack/internal/schedule$
            - github.com/restack/restack/internal/secret$
            - github.com/restack/restack/internal/template$
            - github.com/restack/restack/internal/text$
          deny:
            - pkg: github.com/restack/restack/
              desc: a package imports only from the rows above it
        trigger:
          list-mode: lax
          files:
            - ${config-path}/trigger/**
            - "!$test"
          allow:
            - github.com/restack/restack/internal/addr$
            - github.com/restack/restack/internal/awsclient$
            - github.com/restack/restack/internal/cfn$
            - github.com/restack/restack/internal/hashing$
            - github.com/restack/restack/internal/paramfile$
            - github.com/restack/restack/internal/schedule$
            - github.com/restack/restack/internal/secret$
            - github.com/restack/restack/internal/template$
            - github.com/restack/restack/internal/text$
            - github.com/restack/restack/store$
          deny:
            - pkg: github.com/restack/restack/
              desc: a package imports only from the rows above it
        verdict:
          list-mode: strict
          files:
            - ${config-path}/internal/verdict/**
            - "!$test"
          allow:
            - cmp$
            - fmt$
            - slices$
            - strings$
            - time$
            - github.com/restack/restack/internal/addr$
            - github.com/restack/restack/store$
        reconcile:
          list-mode: lax
          files:
            - ${config-path}/reconcile/**
            - "!$test"
          allow:
            - github.com/restack/restack/internal/addr$
            - github.com/restack/restack/internal/hashing$
            - github.com/restack/restack/internal/schedule$
            - github.com/restack/restack/internal/secret$
            - github.com/restack/restack/internal/text$
            - github.com/restack/restack/store$
            - github.com/restack/restack/internal/verdict$
          deny:
            - pkg: github.com/restack/restack/
              desc: reconcile imports only from the rows above it, and nothing that brings in AWS or YAML
            - pkg: github.com/aws/
              desc: reconcile knows nothing of AWS
            - pkg: github.com/hashicorp/hcl
              desc: reconcile knows nothing of HCL
            - pkg: github.com/zclconf/go-cty
              desc: reconcile knows nothing of HCL
            - pkg: go.yaml.in/
              desc: reconcile knows nothing of YAML
            - pkg: gopkg.in/yaml
              desc: reconcile knows nothing of YAML
        bundle:
          list-mode: lax
          files:
            - ${config-path}/internal/bundle/**
            - "!$test"
          allow:
            - github.com/restack/restack/internal/addr$
            - github.com/restack/restack/internal/awsclient$
            - github.com/restack/restack/internal/cfn$
            - github.com/restack/restack/internal/hashing$
            - github.com/restack/restack/internal/paramfile$
            - github.com/restack/restack/internal/schedule$
            - github.com/restack/restack/internal/secret$
            - github.com/restack/restack/internal/template$
            - github.com/restack/restack/internal/text$
            - github.com/restack/restack/store$
            - github.com/restack/restack/trigger$
            - github.com/restack/restack/reconcile$
          deny:
            - pkg: github.com/restack/restack/
              desc: a package imports only from the rows above it
        kinds:
          list-mode: lax
          files:
            - ${config-path}/internal/resource/**
            - ${config-path}/internal/stack/**
            - ${config-path}/internal/stackset/**
            - ${config-path}/customres/**
            - ${config-path}/internal/notify/**
            - ${config-path}/internal/importer/**
            - "!$test"
          allow:
            - github.com/restack/restack/internal/addr$
            - github.com/restack/restack/internal/awsclient$
            - github.com/restack/restack/internal/cfn$
            - github.com/restack/restack/internal/hashing$
            - github.com/restack/restack/internal/paramfile$
            - github.com/restack/restack/internal/schedule$
            - github.com/restack/restack/internal/secret$
            - github.com/restack/restack/internal/template$
            - github.com/restack/restack/internal/text$
            - github.com/restack/restack/store$
            - github.com/restack/restack/trigger$
            - github.com/restack/restack/reconcile$
            - github.com/restack/restack/internal/bundle$
            - github.com/restack/restack/internal/resource$
          deny:
            - pkg: github.com/restack/restack/
              desc: a package imports only from the rows above it
        config:
          list-mode: lax
          files:
            - ${config-path}/internal/config/**
            - "!$test"
          allow:
            - github.com/restack/restack/internal/hook$
            - github.com/restack/restack/internal/window$
            - github.com/restack/restack/internal/addr$
            - github.com/restack/restack/internal/awsclient$
            - github.com/restack/restack/internal/cfn$
            - github.com/restack/restack/internal/hashing$
            - github.com/restack/restack/internal/paramfile$
            - github.com/restack/restack/internal/schedule$
            - github.com/restack/restack/internal/secret$
            - github.com/restack/restack/internal/template$
            - github.com/restack/restack/internal/text$
            - github.com/restack/restack/store$
            - github.com/restack/restack/trigger$
            - github.com/restack/restack/reconcile$
            - github.com/restack/restack/internal/bundle$
            - github.com/restack/restack/internal/resource$
            - github.com/restack/restack/internal/stack$
            - github.com/restack/restack/internal/stackset$
            - github.com/restack/restack/customres$
            - github.com/restack/restack/internal/notify$
          deny:
            - pkg: github.com/restack/restack/
              desc: a package imports only from the rows above it
        output:
          list-mode: lax
          files:
            - ${config-path}/internal/daemon/**
            - ${config-path}/internal/report/**
            - "!$test"
          allow:
            - github.com/restack/restack/internal/addr$
            - github.com/restack/restack/internal/awsclient$
            - github.com/restack/restack/internal/cfn$
            - github.com/restack/restack/internal/hashing$
            - github.com/restack/restack/internal/paramfile$
            - github.com/restack/restack/internal/schedule$
            - github.com/restack/restack/internal/secret$
            - github.com/restack/restack/internal/template$
            - github.com/restack/restack/internal/text$
            - github.com/restack/restack/store$
            - github.com/restack/restack/trigger$
            - github.com/restack/restack/reconcile$
            - github.com/restack/restack/internal/bundle$
            - github.com/restack/restack/internal/resource$
            - github.com/restack/restack/internal/stack$
            - github.com/restack/restack/internal/stackset$
            - github.com/restack/restack/customres$
            - github.com/restack/restack/internal/notify$
            - github.com/restack/restack/internal/config$
          deny:
            - pkg: github.com/restack/restack/
              desc: a package imports only from the rows above it
        product:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!${config-path}/internal/awsfake/**"
            - "!${config-path}/internal/bench/**"
            - "!${config-path}/internal/demo/**"
            - "!${config-path}/internal/passtest/**"
          deny:
            - pkg: github.com/restack/restack/internal/awsfake
              desc: the double is never linked into the product
            - pkg: github.com/restack/restack/internal/passtest
              desc: it is for tests, and brings in the double
        double:
          list-mode: lax
          files:
            - ${config-path}/internal/awsfake/**
          allow:
            - github.com/restack/restack/internal/awsfake
          deny:
            - pkg: github.com/restack/restack/
              desc: the double judges the product, so it shares no code with it
