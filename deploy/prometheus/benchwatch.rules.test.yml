# promtool test rules benchwatch.rules.test.yml
rule_files: [benchwatch.rules.yml]
evaluation_interval: 1m

tests:
  - name: an alarm fires at once, and outlives its daemon until a daemon clears it
    interval: 1m
    input_series:
      - series: benchwatch_alarm_active{job="benchwatch", instance="a", bench="cell-3", alarm="leak", severity="high"}
        values: 0 1 stale _x17 0
      - series: up{job="benchwatch", instance="a", bench="cell-3"}
        values: 1 1 0x17 1
    alert_rule_test:
      - {eval_time: 0m, alertname: BenchwatchAlarm, exp_alerts: []}
      - eval_time: 1m
        alertname: BenchwatchAlarm
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: high, alarm: leak}
            exp_annotations: {summary: "cell-3: the alarm leak is active"}
      - eval_time: 15m
        alertname: BenchwatchAlarm
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: high, alarm: leak}
            exp_annotations: {summary: "cell-3: the alarm leak is active"}
      - {eval_time: 20m, alertname: BenchwatchAlarm, exp_alerts: []}
      - {eval_time: 1m, alertname: BenchwatchDown, exp_alerts: []}
      - eval_time: 3m
        alertname: BenchwatchDown
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: critical}
            exp_annotations: {summary: "cell-3: the daemon at a does not answer"}
      - {eval_time: 20m, alertname: BenchwatchDown, exp_alerts: []}
      - {eval_time: 3m, alertname: BenchwatchNotScraped, exp_alerts: []}

  - name: no target at all
    interval: 1m
    input_series: []
    alert_rule_test:
      - eval_time: 2m
        alertname: BenchwatchNotScraped
        exp_alerts:
          - exp_labels: {job: benchwatch, severity: critical}
            exp_annotations: {summary: "Prometheus has no target in the job benchwatch"}

  - name: the daemon reports no data
    interval: 1m
    input_series:
      - series: benchwatch_state{job="benchwatch", instance="a", bench="cell-3", state="no_data"}
        values: 0 1 1 0
    alert_rule_test:
      - {eval_time: 0m, alertname: BenchwatchNoData, exp_alerts: []}
      - eval_time: 2m
        alertname: BenchwatchNoData
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: critical}
            exp_annotations: {summary: "cell-3: no readings arrive, so nothing is diagnosed"}
      - {eval_time: 3m, alertname: BenchwatchNoData, exp_alerts: []}

  - name: the last reading grows old, whatever the daemon reports
    interval: 1m
    input_series:
      - series: benchwatch_state{job="benchwatch", instance="a", bench="cell-3", state="no_data"}
        values: 0x20
      - series: benchwatch_last_sample_timestamp_seconds{job="benchwatch", instance="a", bench="cell-3"}
        values: 0 60x19
    alert_rule_test:
      - {eval_time: 15m, alertname: BenchwatchNoData, exp_alerts: []}
      - eval_time: 18m
        alertname: BenchwatchNoData
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: critical}
            exp_annotations: {summary: "cell-3: no readings arrive, so nothing is diagnosed"}

  - name: the gateway is switched off after the engine stopped
    interval: 1m
    input_series:
      - series: benchwatch_state{job="benchwatch", instance="a", bench="cell-3", state="no_data"}
        values: 0 1x30
      - series: benchwatch_engine_stopped{job="benchwatch", instance="a", bench="cell-3"}
        values: 1x31
      - series: benchwatch_last_sample_timestamp_seconds{job="benchwatch", instance="a", bench="cell-3"}
        values: 1x31
    alert_rule_test:
      - {eval_time: 30m, alertname: BenchwatchNoData, exp_alerts: []}
      - eval_time: 30m
        alertname: BenchwatchNoDataAtRest
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: low}
            exp_annotations: {summary: "cell-3: no readings arrive since the engine stopped"}

  - name: failing parts
    interval: 1m
    input_series:
      - series: benchwatch_broker_connected{job="benchwatch", instance="a", bench="cell-3"}
        values: 1 0x10
      - series: benchwatch_store_up{job="benchwatch", instance="a", bench="cell-3"}
        values: 1 0x10
      - series: benchwatch_learner_up{job="benchwatch", instance="a", bench="cell-3"}
        values: 1 0x10
      - series: benchwatch_config_ok{job="benchwatch", instance="a", bench="cell-3"}
        values: 1 0x10
      - series: benchwatch_state{job="benchwatch", instance="a", bench="cell-3", state="unfamiliar"}
        values: 0 1x15
      - series: process_start_time_seconds{job="benchwatch", instance="a", bench="cell-3"}
        values: 1 1 2 3 4
    alert_rule_test:
      - {eval_time: 0m, alertname: BenchwatchBrokerLost, exp_alerts: []}
      - eval_time: 2m
        alertname: BenchwatchBrokerLost
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: critical}
            exp_annotations: {summary: "cell-3: not connected to the MQTT broker"}
      - {eval_time: 0m, alertname: BenchwatchStoreFailing, exp_alerts: []}
      - eval_time: 2m
        alertname: BenchwatchStoreFailing
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: high}
            exp_annotations: {summary: "cell-3: labels and history are not stored; is the disk full?"}
      - {eval_time: 0m, alertname: BenchwatchLearnerFailing, exp_alerts: []}
      - eval_time: 7m
        alertname: BenchwatchLearnerFailing
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: medium}
            exp_annotations: {summary: "cell-3: learning fails; the last good model stays in use"}
      - {eval_time: 0m, alertname: BenchwatchConfigRefused, exp_alerts: []}
      - eval_time: 1m
        alertname: BenchwatchConfigRefused
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: medium}
            exp_annotations: {summary: "cell-3: the edited config was refused; a restart would fail"}
      - {eval_time: 0m, alertname: BenchwatchRestarting, exp_alerts: []}
      - eval_time: 4m
        alertname: BenchwatchRestarting
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: high}
            exp_annotations: {summary: "cell-3: the daemon keeps restarting"}
      - {eval_time: 5m, alertname: BenchwatchUnfamiliar, exp_alerts: []}
      - eval_time: 12m
        alertname: BenchwatchUnfamiliar
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: medium, state: unfamiliar}
            exp_annotations: {summary: "cell-3: running at an operating point that was never learned"}

  - name: a verdict that stays short of ok, but not on a stopped engine
    interval: 1m
    input_series:
      - series: benchwatch_verdict{job="benchwatch", instance="a", bench="cell-3", verdict="partial"}
        values: 1x35 0x40
      - series: benchwatch_verdict{job="benchwatch", instance="a", bench="cell-3", verdict="unknown"}
        values: 0x35 1x40
      - series: benchwatch_state{job="benchwatch", instance="a", bench="cell-3", state="monitoring"}
        values: 1x35 0x40
    alert_rule_test:
      - {eval_time: 20m, alertname: BenchwatchNotOk, exp_alerts: []}
      - eval_time: 32m
        alertname: BenchwatchNotOk
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: low}
            exp_annotations: {summary: "cell-3: no alarm sounds, but health cannot be vouched for"}
      - {eval_time: 70m, alertname: BenchwatchNotOk, exp_alerts: []}

  - name: losses
    interval: 1m
    input_series:
      - series: benchwatch_outbox_events{job="benchwatch", instance="a", bench="cell-3"}
        values: 0 1 0 0 2 2 2 2
      - series: benchwatch_messages_dropped_total{job="benchwatch", instance="a", bench="cell-3", cause="overflow"}
        values: 0 0 0 9
      - series: benchwatch_messages_received_total{job="benchwatch", instance="a", bench="cell-3"}
        values: 0+100x30
      - series: benchwatch_messages_rejected_total{job="benchwatch", instance="a", bench="cell-3", cause="bad_value"}
        values: 0+1x10 30+20x19
    alert_rule_test:
      - {eval_time: 3m, alertname: BenchwatchEventsUndelivered, exp_alerts: []}
      - eval_time: 7m
        alertname: BenchwatchEventsUndelivered
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: high}
            exp_annotations: {summary: "cell-3: the broker does not take what the daemon publishes"}
      - {eval_time: 2m, alertname: BenchwatchDroppingMessages, exp_alerts: []}
      - eval_time: 3m
        alertname: BenchwatchDroppingMessages
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: high}
            exp_annotations: {summary: "cell-3: messages arrive faster than they are handled"}
      - {eval_time: 10m, alertname: BenchwatchBadReadings, exp_alerts: []}
      - eval_time: 20m
        alertname: BenchwatchBadReadings
        exp_alerts:
          - exp_labels: {job: benchwatch, instance: a, bench: cell-3, severity: medium}
            exp_annotations: {summary: "cell-3: over 5% of readings are unreadable or out of time"}
