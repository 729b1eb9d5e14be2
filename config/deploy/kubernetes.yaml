# The Kafka pipeline with its state in a topic, so the pods need no volume.
# Set the image and KAFKA_BROKER. This file is validated against the Kubernetes schema, and its
# pipeline is tested, but it has not been run on a cluster.
apiVersion: v1
kind: ConfigMap
metadata:
  name: connect-evidence
data:
  pipeline.yaml: |
    http:
      address: 0.0.0.0:4195

    # The time for messages in flight and the final save. terminationGracePeriodSeconds is longer.
    shutdown_timeout: 60s

    input:
      redpanda:
        seed_brokers: ['${KAFKA_BROKER}']
        topics: [readings]
        consumer_group: evidence
        instance_id: ${POD_NAME} # a pod that returns within session_timeout causes no rebalance
        session_timeout: 90s

    pipeline:
      processors:
        - evidence:
            key: '@kafka_key'
            max_keys: 20000 # for each pod; change the memory below in proportion
            state:
              topic: readings-state

    output:
      switch:
        cases:
          # After a crash, these have already been written with their annotation.
          - check: '(this.evidence.status == "replayed").catch(false)'
            output:
              drop: {}
          - output:
              fallback:
                - reject_errored:
                    redpanda:
                      seed_brokers: ['${KAFKA_BROKER}']
                      topic: readings-scored
                      key: ${! @kafka_key }
                - redpanda:
                    seed_brokers: ['${KAFKA_BROKER}']
                    topic: readings-dead
                    key: ${! @kafka_key }
                    metadata:
                      include_prefixes: [fallback_error, kafka_topic, kafka_partition, kafka_offset]
                    max_message_bytes: 8MiB # give the topic a max.message.bytes to match

    metrics:
      prometheus:
        add_process_metrics: true
---
apiVersion: v1
kind: Service
metadata:
  name: connect-evidence
  labels:
    app.kubernetes.io/name: connect-evidence
spec:
  clusterIP: None
  publishNotReadyAddresses: true # a stalled pod must still be scraped
  selector:
    app.kubernetes.io/name: connect-evidence
  ports:
    - name: http
      port: 4195
---
apiVersion: apps/v1
kind: StatefulSet # for stable pod names
metadata:
  name: connect-evidence
spec:
  serviceName: connect-evidence
  replicas: 3 # at most the number of partitions
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: connect-evidence
  template:
    metadata:
      labels:
        app.kubernetes.io/name: connect-evidence
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "4195"
    spec:
      terminationGracePeriodSeconds: 75
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: pipeline
          image: registry.example.com/connect-evidence:v0.1.0
          args: [run, /etc/connect-evidence/pipeline.yaml]
          env:
            - name: KAFKA_BROKER
              value: kafka:9092
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: GOMEMLIMIT
              value: 1700MiB
          ports:
            - name: http
              containerPort: 4195
          # /ready fails during a broker outage, which a restart does not repair. So liveness uses /ping.
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /ping, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/connect-evidence
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: connect-evidence
