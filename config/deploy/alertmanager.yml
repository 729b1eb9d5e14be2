# Alertmanager's own config, for config/examples/alertmanager.yaml.
route:
  receiver: pager
  group_by: [alertname, metric] # one notification for all the hosts of a metric
  group_wait: 1m # longer than the interval in which every host reports once
  group_interval: 5m
  repeat_interval: 4h

receivers:
  - name: pager
    webhook_configs:
      - url: http://127.0.0.1:8080/page
        send_resolved: true
