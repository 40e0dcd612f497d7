apiVersion: 1
providers:
  - {name: memstream, type: file, options: {path: /etc/grafana/dashboards}}
