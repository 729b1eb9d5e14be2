evidence:
  timestamp: this.time
  alerts:
    threshold: 2
    direction: down
    min_deviation: 100
    min_relative_deviation: 0.05
    cooldown: 6h
  learn_when: '!this.maintenance'
  reset_when: this.replaced
