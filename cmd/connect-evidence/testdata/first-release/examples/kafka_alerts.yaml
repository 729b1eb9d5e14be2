# Watches the topic `readings`, and posts the first message of each anomalous episode to a webhook.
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
    - catch:
        - log:
            level: WARN
            message: 'Skipped offset ${! @kafka_offset } of partition ${! @kafka_partition }: ${! error() }'
    - mapping: |
        root = if @evidence.alert.or(false) {
          {
            "text": "%s reads %v where %v was expected".format(@kafka_key, this.t, @evidence.prediction),
            "key": @kafka_key,
            "episode": @evidence.episode, # the same if the alert is sent again, so deduplicate on it
            "reason": @evidence.reason,
          }
        } else { deleted() }

# An alert that the webhook refuses is sent again until it is taken.
output:
  http_client:
    url: ${WEBHOOK_URL:http://127.0.0.1:8080/alerts}
    verb: POST
    headers:
      Content-Type: application/json
