# Annotates the Avro topic `readings`, and writes Avro to `readings-scored`. Records that fail go to
# `readings-dead`. For Protobuf or JSON Schema, only the registered schemas differ.
# Needs: a Kafka broker, and a schema registry with scored_reading.avsc under `readings-scored-value`.
input:
  redpanda:
    seed_brokers: ['${KAFKA_BROKER:127.0.0.1:9092}']
    topics: ['${TOPIC:readings}']
    consumer_group: ${TOPIC:readings}-avro

pipeline:
  processors:
    - schema_registry_decode:
        url: ${SCHEMA_REGISTRY_URL:http://127.0.0.1:8081}
        avro:
          raw_unions: true # a nullable number becomes 1.5, not {"double": 1.5}
    - evidence:
        key: '@kafka_key'
        fields: [prediction, lower, upper, score, episode, reason, resolved]
    - schema_registry_encode:
        url: ${SCHEMA_REGISTRY_URL:http://127.0.0.1:8081}
        subject: ${TOPIC:readings}-scored-value

output:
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
        max_message_bytes: 8MiB # give the topic a max.message.bytes to match

http:
  address: ${HTTP_ADDRESS:127.0.0.1:4195}
