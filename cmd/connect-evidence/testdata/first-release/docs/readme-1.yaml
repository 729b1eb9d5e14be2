pipeline:
  processors:
    - evidence:
        key: this.turbine      # one model for each
        x: this.wind_speed     # or `timestamp: this.time`, for a time series
        t: this.power          # the value to predict
