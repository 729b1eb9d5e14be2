# Receives OTLP/HTTP JSON at /v1/metrics, and annotates each gauge and sum as its own time series.
# Histograms and summaries are skipped.
# Needs: an OpenTelemetry Collector or SDK that exports with JSON encoding.
http:
  address: ${HTTP_ADDRESS:127.0.0.1:4318}

input:
  http_server:
    path: /v1/metrics
    timeout: 30s
    sync_response: {status: '400'} # only the catch below sends a response

pipeline:
  processors:
    - mapping: |
        map labels {
          root = this.attributes.or([]).map_each(a -> {a.key: a.value.values().index(0).catch("").string()}).squash()
        }
        let body = if metadata("Content-Encoding") == "gzip" { content().decompress("gzip") } else { content() }
        let document = $body.parse_json()
        root = $document.resourceMetrics.or([]).map_each(group -> group.resource.or({}).apply("labels").(
          resource -> group.scopeMetrics.or([]).map_each(scope -> scope.metrics.or([])).flatten().
            map_each(metric -> (metric.gauge.dataPoints | metric.sum.dataPoints | []).
              filter(point -> point.asInt != null || point.asDouble.type() == "number").
              map_each(point -> {
                "metric": metric.name,
                "labels": resource.assign(point.apply("labels")),
                "time": point.timeUnixNano,
                "value": point.asDouble | point.asInt.int64(),
                # Temporality 2 is cumulative.
                "cumulative": metric.sum.isMonotonic == true && metric.sum.aggregationTemporality == 2,
              })).flatten())).flatten()
    - catch:
        - mapping: 'root.message = "Invalid OTLP JSON (the exporter must use JSON encoding): " + error()'
        - log: {level: WARN, message: '${! this.message }'}
        - sync_response: {}
        - mapping: root = deleted()
    - unarchive: {format: json_array}
    - mutation: root.series = this.metric + this.labels.string() # labels are written in order of name
    - switch:
        - check: this.cumulative
          processors:
            - evidence: {key: this.series, timestamp: this.time, t: this.value, counter: true}
        - processors:
            - evidence: {key: this.series, timestamp: this.time, t: this.value}

output:
  stdout: {}
