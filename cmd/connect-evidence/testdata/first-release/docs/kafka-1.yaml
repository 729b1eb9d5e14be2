seed_brokers: [kafka-1.example.com:9093]
tls: {enabled: true, root_cas_file: ca.pem}
sasl:
  - {mechanism: SCRAM-SHA-512, username: evidence, password: '${KAFKA_PASSWORD}'}
