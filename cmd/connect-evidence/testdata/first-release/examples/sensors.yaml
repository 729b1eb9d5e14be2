# One power curve for each site, over its last week of readings.
input:
  file:
    paths: ["${FILE:config/examples/turbines.csv}"]
    scanner:
      csv: {}

pipeline:
  processors:
    - evidence:
        key: this.site
        x: this.wind
        t: this.power
        timestamp: this.time
        window:
          duration: 168h

output:
  stdout: {}

http:
  enabled: false
