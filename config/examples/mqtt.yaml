# Annotates the readings that are published under sensors/, with one model for each topic.
# Needs: an MQTT broker.
input:
  mqtt:
    urls: ['${MQTT_URL:tcp://127.0.0.1:1883}']
    client_id: connect-evidence # the broker keeps this session's messages during a restart
    topics: ['sensors/#']

pipeline:
  processors:
    - evidence:
        key: '@mqtt_topic'
        x: this.x
        t: this.t
    - mutation: root.topic = @mqtt_topic

output:
  stdout: {}

http:
  address: ${HTTP_ADDRESS:127.0.0.1:4195}
