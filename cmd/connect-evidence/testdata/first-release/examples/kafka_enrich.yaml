# Annotates the topic `readings` into `readings-scored`, with one model per record key.
# Whatever cannot be scored or written goes to `readings-dead`, with the reason in a header.
# Needs: a Kafka broker, such as the one that `scripts/kafka start` runs.
input:
  redpanda:
    seed_brokers: ['${KAFKA_BROKER:127.0.0.1:9092}']
    topics: ['${TOPIC:readings}']
    consumer_group: ${TOPIC:readings}-evidence

pipeline:
  processors:
    - evidence:
        key: '@kafka_key'
        x: this.x
        t: this.t

output:
  fallback:
    - reject_errored:
        redpanda:
          seed_brokers: ['${KAFKA_BROKER:127.0.0.1:9092}']
          topic: ${TOPIC:readings}-scored
          key: ${! @kafka_key }
          timestamp_ms: ${! @kafka_timestamp_ms }
    - redpanda:
        seed_brokers: ['${KAFKA_BROKER:127.0.0.1:9092}']
        topic: ${TOPIC:readings}-dead
        key: ${! @kafka_key }
        metadata:
          include_prefixes: [fallback_error, kafka_topic, kafka_partition, kafka_offset]
        # Give the topic a max.message.bytes to match, so that it takes what was too large above.
        max_message_bytes: 8MiB
