# Pages on metrics, with one time series each, and closes the page when the metric recovers.
# The input generates ten days of two metrics. Latency jumps for two hours on day 8, and the
# request count sticks for six hours on day 9. Replace it with your own.
input:
  generate:
    count: 5760
    interval: ""
    batch_size: 720
    mapping: |
      let n = counter() - 1
      let row = ($n / 2).floor()
      let wave = (2 * pi() * $row / 288).sin()
      let noise = (random_int(seed: 1, max: 1000) + random_int(seed: 2, max: 1000) - 1000) / 400
      root.time = (1704067200 + 300 * $row).ts_format(tz: "UTC")
      root.metric = if $n % 2 == 0 { "latency_ms" } else { "requests" }
      root.value = match {
        $n % 2 == 0 && $row >= 2100 && $row < 2124 => 160 + 10 * $wave + 2 * $noise,
        $n % 2 == 0 => 120 + 10 * $wave + 2 * $noise,
        $row >= 2448 && $row < 2520 => 900,
        _ => 900 + 400 * $wave + 25 * $noise,
      }.round()

pipeline:
  processors:
    - evidence:
        key: this.metric
        timestamp: this.time # with no x, this is a time series
        t: this.value
        learn_when: '!this.maintenance.or(false)'
        alerts:
          min_relative_deviation: 0.02
    - mapping: |
        let e = this.evidence
        root = if $e.alert || $e.resolved.or(false) {
          {
            "action": if $e.alert { "trigger" } else { "resolve" },
            "episode": $e.episode, # a pager groups and deduplicates on this
            "reason": $e.reason,
            "resolution": $e.resolution.or(deleted()), # `accepted` means that it did not recover
            "time": this.time,
            "summary": "%s is %v, expected %v".format(this.metric, this.value, $e.expected.round()),
          }
        } else { deleted() }

output:
  stdout: {}

http:
  enabled: false
