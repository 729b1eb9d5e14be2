# Annotates 300 points of a noisy sine. The fifth from the end is off the curve.
input:
  file:
    paths: ["${FILE:config/examples/sine.jsonl}"]
    scanner:
      line_batches: {}

pipeline:
  processors:
    - evidence: {}
    - archive: # one write for each batch
        format: lines

output:
  stdout: {}

http:
  enabled: false
