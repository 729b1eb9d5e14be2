# Annotates the topic `readings`, and keeps the models in the topic `readings-state`.
# Run up to one instance for each partition. A partition's models move with it.
# What cannot be scored or written goes to `readings-dead`, with the reason in a header.
# Needs: a Kafka broker, such as the one that `scripts/kafka start` runs.
input:
  redpanda:
    seed_brokers: ['${KAFKA_BROKER:127.0.0.1:9092}']
    topics: ['${TOPIC:readings}']
    consumer_group: ${TOPIC:readings}-stateful
    session_timeout: 15s # how long a crashed instance's partitions wait

pipeline:
  processors:
    - evidence:
        key: '@kafka_key'
        state:
          topic: ${TOPIC:readings}-state

output:
  switch:
    cases:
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
                  key: ${! @kafka_key }
            - redpanda:
                seed_brokers: ['${KAFKA_BROKER:127.0.0.1:9092}']
                topic: ${TOPIC:readings}-dead
                key: ${! @kafka_key }
                metadata:
                  include_prefixes: [fallback_error, kafka_topic, kafka_partition, kafka_offset]
                # Give the topic a max.message.bytes to match, so that it accepts what was too large above.
                max_message_bytes: 8MiB

http:
  enabled: false # instances on one machine would bind the same port
