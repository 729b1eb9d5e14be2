evidence_batch:
  detail: true
  model: {features: raw, predictive: plugin, min_order: 3, max_order: 3, alpha: 0.005, beta: 11.1}
