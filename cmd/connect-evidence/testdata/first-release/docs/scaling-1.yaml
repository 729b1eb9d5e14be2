input:
  redpanda:
    seed_brokers: [localhost:9092]
    topics: [readings]
    consumer_group: evidence
pipeline:
  processors:
    - evidence:
        key: '@kafka_key'
        state: {topic: readings-state}
