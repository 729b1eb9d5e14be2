# Scores turbine readings from standard input, starting from models that were learned from a file.
# Needs: the models, which this command saves:
#   connect-evidence score --config config/examples/warm_start.yaml --save-state config/examples/turbines.csv
input:
  stdin:
    scanner:
      line_batches: {}

pipeline:
  processors:
    - evidence:
        key: this.site
        x: this.wind
        t: this.power
        state:
          path: ${STATE:turbines.db}

output:
  stdout: {}
