# Prints only the anomalies, and keeps what could not be scored in a file, with the reason.
input:
  file:
    paths: ["${FILE:config/examples/sine.jsonl}"]
    scanner:
      line_batches: {}

pipeline:
  processors:
    - evidence: {}

output:
  switch:
    cases:
      - check: errored()
        output:
          file:
            path: ${REJECTED:rejected.jsonl}
          processors:
            - mapping: 'root = {"error": error(), "message": content().string()}'
      - check: this.evidence.anomaly
        output:
          stdout: {}
      - output:
          drop: {}

# Benthos logs to standard output unless the whole output is `stdout`.
logger:
  level: error

http:
  enabled: false
