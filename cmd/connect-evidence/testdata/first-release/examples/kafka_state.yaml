# Annotates the topic `readings`, and keeps the models in the topic `readings-state`.
# Run up to one instance for each partition. A partition's models follow it from one to another.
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
          redpanda:
            seed_brokers: ['${KAFKA_BROKER:127.0.0.1:9092}']
            topic: ${TOPIC:readings}-scored
            key: ${! @kafka_key }

http:
  enabled: false # instances on one machine would want the same port
