version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    # The import directions of docs/architecture.md. Each layer lists what it may import.
    depguard:
      rules:
        mathematics:
          list-mode: strict
          files: ['**/internal/{evidence,window,ewma}/**', '!$test']
          allow: [$gostd, gonum.org/v1/gonum]
        models:
          list-mode: strict
          files: ['**/internal/{model,calibration,anomaly,drift,alert,silence}/**', '!$test']
          allow:
            - $gostd
            - gonum.org/v1/gonum
            - github.com/connect-evidence/connect-evidence/internal/anomaly
            - github.com/connect-evidence/connect-evidence/internal/evidence
            - github.com/connect-evidence/connect-evidence/internal/ewma
            - github.com/connect-evidence/connect-evidence/internal/model
            - github.com/connect-evidence/connect-evidence/internal/packed
            - github.com/connect-evidence/connect-evidence/internal/window
        keys:
          files: ['**/internal/{detect,keystore,rowlog}/**', '!$test']
          deny:
            - {pkg: github.com/connect-evidence/connect-evidence/internal/state, desc: storage depends on the detector}
            - {pkg: github.com/connect-evidence/connect-evidence/internal/render, desc: output depends on the detector}
            - {pkg: github.com/fxamacker/cbor, desc: only internal/state encodes snapshots}
        without-benthos:
          files: ['**/internal/{detect,keystore,rowlog,state,render,literal,score/tabular,score/report}/**', '!$test']
          deny:
            - {pkg: github.com/redpanda-data/benthos, desc: Benthos types stay in the adapter layer}
            - {pkg: github.com/connect-evidence/connect-evidence/internal/adapter, desc: it imports Benthos}
            - {pkg: github.com/connect-evidence/connect-evidence/internal/checkpoint, desc: it imports Benthos}
            - {pkg: github.com/connect-evidence/connect-evidence/internal/configcheck, desc: it imports Benthos}
            - {pkg: github.com/connect-evidence/connect-evidence/internal/connector, desc: it imports Benthos}
            - {pkg: github.com/connect-evidence/connect-evidence/internal/delivery, desc: it imports Benthos}
            - {pkg: github.com/connect-evidence/connect-evidence/internal/payload, desc: it imports Benthos}
            - {pkg: github.com/connect-evidence/connect-evidence/internal/pipelineconfig, desc: it imports Benthos}
        connectors:
          files: ['**/internal/connector/**', '!$test']
          deny:
            - {pkg: github.com/connect-evidence/connect-evidence/internal/adapter, desc: connectors reach processors through delivery and checkpoint}
            - {pkg: github.com/connect-evidence/connect-evidence/internal/detect, desc: connectors know no model}
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
