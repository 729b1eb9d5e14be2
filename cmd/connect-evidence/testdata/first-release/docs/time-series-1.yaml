evidence:
  key: this.metric
  timestamp: this.time
  t: this.value
  model:
    timezone: Europe/Berlin # optional
