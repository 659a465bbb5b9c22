apiVersion: 1
providers:
  - name: Sentally
    type: file
    options:
      path: /etc/grafana/dashboards
