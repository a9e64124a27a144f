# A whole config. For a Prometheus that you already run, copy the rule file's line and the job.
global:
  evaluation_interval: 5s

rule_files:
  - benchwatch.rules.yml

scrape_configs:
  - job_name: benchwatch
    scrape_interval: 5s
    # The daemon labels its own series. The target's label names the bench while it is down.
    honor_labels: true
    static_configs:
      - targets: ["127.0.0.1:9478"]
        labels: {bench: cell-3}
