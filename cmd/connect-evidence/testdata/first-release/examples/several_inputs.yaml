# Predicts a server's power draw from its load and the temperature of the room.
input:
  generate:
    count: 300
    interval: ""
    mapping: |
      root.load = random_int(seed: 1, max: 100) / 100
      root.celsius = 18 + random_int(seed: 2, max: 120) / 10
      root.watts = 90 + 160 * root.load * root.load + 1.5 * root.celsius + random_int(seed: 3, max: 60) / 10

pipeline:
  processors:
    - evidence:
        x: [this.load, this.celsius]
        t: this.watts

output:
  stdout: {}

http:
  enabled: false
