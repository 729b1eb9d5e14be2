# Exports the latest value, prediction and interval of chosen keys as Prometheus gauges, at /metrics.
# Needs: JSON lines such as {"host": "web-1", "time": 1704067200, "value": 21.5}, posted to /readings.
http:
  address: ${HTTP_ADDRESS:127.0.0.1:4195}

input:
  http_server:
    path: /readings
    timeout: 30s
  processors:
    - unarchive: {format: lines}

pipeline:
  processors:
    - evidence: {key: this.host, timestamp: this.time, t: this.value}
    - branch: # leaves the messages unchanged
        # The `metric` processor rejects negative values, so each number is exported as the
        # difference of a positive and a negative part.
        request_map: |
          let chosen = "${KEYS:web-1,web-2}".split(",")
          let host = this.host.catch(null)
          root = if $chosen.contains($host) && this.evidence.status == "scored" {
            this.evidence.with("prediction", "lower", "upper").assign({"value": this.value.number()}).key_values().
              map_each(line -> [
                {"key": $host, "line": line.key, "part": "positive", "value": [line.value, 0].max()},
                {"key": $host, "line": line.key, "part": "negative", "value": [0 - line.value, 0].max()},
              ]).flatten()
          } else { deleted() }
        processors:
          - for_each:
              - unarchive: {format: json_array}
              - metric:
                  type: gauge
                  name: evidence_band
                  labels: {key: '${! this.key }', line: '${! this.line }', part: '${! this.part }'}
                  value: ${! this.value }
              - select_parts: {parts: [0]} # a branch returns one message for each request

output:
  stdout: {}
