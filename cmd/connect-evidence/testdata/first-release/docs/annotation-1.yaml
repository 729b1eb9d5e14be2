pipeline:
  processors:
    - evidence:
        x: "@load"
        t: "@watts"
        result: "@evidence"
    - mapping: root = if !@evidence.anomaly { deleted() }
