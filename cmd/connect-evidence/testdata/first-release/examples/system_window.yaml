# Gathers each second's messages, and scores each one against the others of that second.
input:
  generate:
    count: 200
    interval: 10ms
    mapping: |
      root.x = random_int(seed: 1, max: 1000) / 100
      root.t = 3 * root.x + random_int(seed: 2, max: 100) / 100

buffer:
  system_window:
    size: 1s

pipeline:
  processors:
    - evidence_batch: {}

output:
  stdout: {}

http:
  enabled: false
