evidence:
  key: '[this.site, this.turbine]'
  x: [this.wind_speed, this.air_density]
  t: this.energy / this.seconds
