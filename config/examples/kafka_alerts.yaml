# Watches the topic `readings`, and posts the first message of each anomalous episode to a webhook.
# A record that cannot be scored, or an alert that the webhook rejects as invalid, goes to `readings-dead`.
# Needs: a Kafka broker and a webhook.
input:
  redpanda:
    seed_brokers: ['${KAFKA_BROKER:127.0.0.1:9092}']
    topics: ['${TOPIC:readings}']
    consumer_group: ${TOPIC:readings}-alerts

pipeline:
  processors:
    - evidence:
        key: '@kafka_key'
        result: '@evidence'
    - try:
        - mapping: |
            root = if @evidence.alert.or(false) {
              {
                "text": "%s reads %v where %v was expected".format(@kafka_key, this.t, @evidence.prediction),
                "key": @kafka_key,
                "episode": @evidence.episode, # the same if the alert is sent again, so deduplicate on it
                "reason": @evidence.reason,
              }
            } else { deleted() }

output:
  fallback:
    - reject_errored:
        http_client:
          url: ${WEBHOOK_URL:http://127.0.0.1:8080/alerts}
          verb: POST
          headers:
            Content-Type: application/json
    - switch:
        cases:
          - check: 'errored() || @fallback_error.re_match("response code \\((400|413|422)\\)")'
            output:
              redpanda:
                seed_brokers: ['${KAFKA_BROKER:127.0.0.1:9092}']
                topic: ${TOPIC:readings}-dead
                key: ${! @kafka_key }
                metadata:
                  include_prefixes: [fallback_error, kafka_topic, kafka_partition, kafka_offset]
                max_message_bytes: 8MiB
          # After any other failure, the alert is retried until the webhook accepts it.
          - output:
              reject: ${! @fallback_error }
