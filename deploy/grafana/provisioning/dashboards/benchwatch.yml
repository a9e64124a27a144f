apiVersion: 1
providers:
  - name: benchwatch
    folder: benchwatch
    type: file
    options:
      path: /var/lib/grafana/dashboards/benchwatch
