# Alerts when a solar array produces less than is expected at the measured irradiance.
# The input generates a month of readings, every 15 minutes. On day 28 one of the array's five
# strings fails. Replace it with your own.
input:
  generate:
    count: 2880
    interval: ""
    batch_size: 720
    mapping: |
      let row = counter() - 1
      let clear = [-1000 * (2 * pi() * $row / 96).cos(), 0].max()
      let noise = (random_int(seed: 1, max: 1000) + random_int(seed: 2, max: 1000) - 1000) / 400
      let strings = if $row < 27 * 96 { 5 } else { 4 }
      root.time = (1717200000 + 900 * $row).ts_format(tz: "UTC")
      root.array = "roof"
      root.irradiance = ($clear * (0.7 + 0.3 * ($row / 23).sin())).round()
      root.watts = ($strings * root.irradiance * (1 + 0.03 * $noise)).round()

pipeline:
  processors:
    - evidence:
        key: this.array
        x: this.irradiance
        t: this.watts
        timestamp: this.time
        alerts:
          direction: down
          min_deviation: 100 # watts, so that dawn and dusk raise no alert
    - mapping: |
        # The first day is skipped, since the model meets each irradiance for the first time.
        root = if this.evidence.alert && this.evidence.n >= 96 {
          {
            "episode": this.evidence.episode,
            "time": this.time,
            "summary": "%s makes %v W, expected %v W".format(this.array, this.watts, this.evidence.expected.round()),
          }
        } else { deleted() }

output:
  stdout: {}

http:
  enabled: false
