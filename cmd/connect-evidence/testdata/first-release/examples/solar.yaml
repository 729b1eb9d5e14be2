# Predicts a solar array's power from irradiance.
# Needs: FILE, a CSV file with the columns ghi and ac_power.
input:
  file:
    paths: ["${FILE:solar.csv}"]
    scanner:
      csv: {}

pipeline:
  processors:
    - evidence:
        x: this.ghi
        t: this.ac_power

output:
  stdout: {}

http:
  enabled: false
