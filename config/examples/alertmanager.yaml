# Keeps an alert firing in Alertmanager from the start of an episode to its resolution, for anomalies
# and for silent hosts. config/deploy/alertmanager.yml groups the alerts.
# Needs: Alertmanager, and JSON lines such as
#   {"metric": "latency_ms", "host": "web-1", "time": 1704067200, "value": 21.5}
# posted to /readings.
http:
  address: ${HTTP_ADDRESS:127.0.0.1:4195}

input:
  broker:
    inputs:
      - http_server: # or redpanda, or mqtt
          path: /readings
          timeout: 30s
        processors:
          - unarchive: {format: lines}
      - evidence_events:
          processor: model

pipeline:
  processors:
    - label: model
      evidence:
        key: this.metric + " " + this.host
        timestamp: this.time
        t: this.value
        alerts:
          missing_after: ${MISSING_AFTER:auto}
        state:
          path: ${STATE_PATH:state} # so that an episode is still resolved after a restart
    - mapping: |
        let e = this.evidence.catch({})
        let is_event = $e.status == "event"
        let key = if $is_event { this.key } else { this.metric + " " + this.host }.catch("")
        let metric = $key.split(" ").index(0)
        let resolved = $e.resolved == true
        # Without endsAt, Alertmanager would resolve the alert after its resolve_timeout.
        # A resolution is backdated, because it is ignored if it is ahead of Alertmanager's clock.
        let now = timestamp_unix()
        root = if errored() || $e.episode == null { deleted() } else {
          {
            # Labels identify the alert, so they hold nothing that changes during an episode.
            "labels": {"alertname": "EvidenceAnomaly", "metric": $metric, "host": $key.trim_prefix($metric + " ")},
            "annotations": {
              "episode": $e.episode,
              "reason": $e.reason,
              "resolution": $e.resolution.or(deleted()),
              "summary": if $is_event {
                "%s was last seen at %s".format($key, this.last_seen)
              } else {
                "%s is %v, expected %.4g".format($key, this.value, $e.expected.number(0))
              },
            },
            "startsAt": (if $resolved { $now - 60 } else { $now }).ts_format(tz: "UTC"),
            "endsAt": (if $resolved { $now - 60 } else { $now + 365 * 86400 }).ts_format(tz: "UTC"),
          }
        }
    - archive: {format: json_array} # one request for each batch

output:
  http_client:
    url: ${ALERTMANAGER_URL:http://127.0.0.1:9093}/api/v2/alerts
    verb: POST
    headers:
      Content-Type: application/json
    # One request at a time, retried in place, so that an alert cannot arrive after its resolution.
    max_in_flight: 1
    retries: 1000000
    max_retry_backoff: 30s
