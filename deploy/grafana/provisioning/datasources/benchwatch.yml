# Skip this file if Grafana already has your Prometheus: the dashboard lets you pick one.
apiVersion: 1
datasources:
  - name: benchwatch Prometheus
    uid: benchwatch-prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      timeInterval: 5s
