# Receives Telegraf's JSON at /telegraf, and annotates each numeric field as its own time series.
# Needs: Telegraf's `outputs.http` plugin with `data_format = "json"`.
http:
  address: ${HTTP_ADDRESS:127.0.0.1:4195}

input:
  http_server:
    path: /telegraf
    timeout: 30s
    sync_response: {status: '400'} # only the catch below sends a response

pipeline:
  processors:
    - mapping: |
        let body = if metadata("Content-Encoding") == "gzip" { content().decompress("gzip") } else { content() }
        let document = $body.parse_json()
        root = $document.metrics.or([$document]).map_each(metric -> metric.fields.key_values().
          filter(field -> field.value.type() == "number").
          map_each(field -> {
            "metric": metric.name + "_" + field.key,
            "labels": metric.tags.or({}),
            "time": metric.timestamp,
            "value": field.value,
          })).flatten()
    - catch:
        - mapping: 'root.message = "Invalid Telegraf JSON: " + error()'
        - log: {level: WARN, message: '${! this.message }'}
        - sync_response: {}
        - mapping: root = deleted()
    - unarchive: {format: json_array}
    - mutation: root.series = this.metric + this.labels.string() # labels are written in order of name
    - switch:
        # Telegraf's JSON does not say which fields are cumulative, so list yours here.
        - check: this.metric.re_match("^(net_(bytes|packets|err|drop)_|nstat_|diskio_(reads|writes|read_|write_|io_time))")
          processors:
            - evidence: {key: this.series, timestamp: this.time, t: this.value, counter: true}
        - processors:
            - evidence: {key: this.series, timestamp: this.time, t: this.value}

output:
  stdout: {}
