# Annotates the topic `readings`, alerts on keys that go silent, and answers queries over HTTP:
#   curl -d '{"key": "checkout"}' 127.0.0.1:4195/query
# Needs: a Kafka broker, such as the one that `scripts/kafka start` runs.
http:
  address: ${HTTP_ADDRESS:127.0.0.1:4195}

input:
  broker:
    inputs:
      - redpanda:
          seed_brokers: ['${KAFKA_BROKER:127.0.0.1:9092}']
          topics: ['${TOPIC:readings}']
          consumer_group: ${TOPIC:readings}-live
      - evidence_events:
          processor: model
      - http_server:
          path: /query
        processors:
          # A query has no value, so it cannot update a model. Its time defaults to the present.
          - mapping: 'root = {"key": this.key, "time": this.time.or(now())}'

pipeline:
  processors:
    - label: model
      evidence:
        key: this.key
        timestamp: this.time
        t: this.value
        forecast: {horizon: 24h, step: 1h}
        alerts:
          missing_after: ${MISSING_AFTER:auto}
        state:
          topic: ${TOPIC:readings}-live-state

output:
  switch:
    cases:
      # `evidence` responds to a query itself. Only one that it cannot read comes this far.
      - check: '@http_server_request_path != null'
        output:
          sync_response: {}
          processors:
            - mapping: 'root.error = error()'
      # After a crash, these have been written once already, with their annotation.
      - check: '(this.evidence.status == "replayed").catch(false)'
        output:
          drop: {}
      - output:
          fallback:
            - reject_errored:
                redpanda:
                  seed_brokers: ['${KAFKA_BROKER:127.0.0.1:9092}']
                  topic: ${TOPIC:readings}-scored
                  key: ${! this.key }
            - redpanda:
                seed_brokers: ['${KAFKA_BROKER:127.0.0.1:9092}']
                topic: ${TOPIC:readings}-dead
                key: ${! @kafka_key }
                metadata:
                  include_prefixes: [fallback_error, kafka_topic, kafka_partition, kafka_offset]
                max_message_bytes: 8MiB
