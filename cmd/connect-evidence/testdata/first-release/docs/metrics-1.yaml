http:
  address: 0.0.0.0:4195
