pipeline:
  processors:
    - evidence:
        key: this.metric
        timestamp: this.time
        t: this.value
    - mapping: root = if !this.evidence.alert { deleted() }
