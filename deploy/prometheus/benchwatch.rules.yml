# Severities are the daemon's: low, medium, high, critical.
groups:
  - name: benchwatch-bench
    rules:
      # A daemon that dies takes its series along, which must not resolve its alarms.
      - alert: BenchwatchAlarm
        expr: >-
          benchwatch_alarm_active == 1
          or (last_over_time(benchwatch_alarm_active[1d]) == 1 and on (job, instance) up == 0)
        annotations:
          summary: "{{ $labels.bench }}: the alarm {{ $labels.alarm }} is active"

      - alert: BenchwatchNoData
        expr: >-
          max by (job, instance, bench) (
            benchwatch_state{state="no_data"} == 1
            or time() - (benchwatch_last_sample_timestamp_seconds > 0) > 900
          )
          unless on (job, instance) benchwatch_engine_stopped == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.bench }}: no readings arrive, so nothing is diagnosed"

      # A gateway switched off after the test. A start that it misses would go unwatched.
      - alert: BenchwatchNoDataAtRest
        expr: >-
          max by (job, instance, bench) (benchwatch_state{state="no_data"} == 1)
          and on (job, instance) benchwatch_engine_stopped == 1
        for: 30s
        labels: {severity: low}
        annotations:
          summary: "{{ $labels.bench }}: no readings arrive since the engine stopped"

      - alert: BenchwatchUnfamiliar
        expr: benchwatch_state{state="unfamiliar"} == 1
        for: 10m
        labels: {severity: medium}
        annotations:
          summary: "{{ $labels.bench }}: running at an operating point that was never learned"

      - alert: BenchwatchNotOk
        expr: >-
          max by (job, instance, bench) (benchwatch_verdict{verdict=~"partial|unknown"} == 1)
          and on (job, instance) benchwatch_state{state="monitoring"} == 1
        for: 30m
        labels: {severity: low}
        annotations:
          summary: "{{ $labels.bench }}: no alarm sounds, but health cannot be vouched for"

  - name: benchwatch-daemon
    rules:
      - alert: BenchwatchDown
        expr: up{job="benchwatch"} == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.bench }}: the daemon at {{ $labels.instance }} does not answer"

      - alert: BenchwatchNotScraped
        expr: absent(up{job="benchwatch"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Prometheus has no target in the job benchwatch

      - alert: BenchwatchRestarting
        expr: changes(process_start_time_seconds{job="benchwatch"}[15m]) >= 3
        labels: {severity: high}
        annotations:
          summary: "{{ $labels.bench }}: the daemon keeps restarting"

      - alert: BenchwatchBrokerLost
        expr: benchwatch_broker_connected == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.bench }}: not connected to the MQTT broker"

      - alert: BenchwatchEventsUndelivered
        expr: >-
          min_over_time(benchwatch_outbox_events[1m]) > 0
          or increase(benchwatch_publishes_refused_total[5m]) > 0
        for: 30s
        labels: {severity: high}
        annotations:
          summary: "{{ $labels.bench }}: the broker does not take what the daemon publishes"

      - alert: BenchwatchDroppingMessages
        expr: sum without (cause) (increase(benchwatch_messages_dropped_total[5m])) > 0
        labels: {severity: high}
        annotations:
          summary: "{{ $labels.bench }}: messages arrive faster than they are handled"

      - alert: BenchwatchBadReadings
        expr: >-
          sum without (cause) (rate(benchwatch_messages_rejected_total[5m]))
            > 0.05 * rate(benchwatch_messages_received_total[5m])
          or sum without (cause) (rate(benchwatch_samples_discarded_total[5m]))
            > 0.05 * rate(benchwatch_samples_total[5m])
        for: 5m
        labels: {severity: medium}
        annotations:
          summary: "{{ $labels.bench }}: over 5% of readings are unreadable or out of time"

      - alert: BenchwatchStoreFailing
        expr: benchwatch_store_up == 0
        for: 30s
        labels: {severity: high}
        annotations:
          summary: "{{ $labels.bench }}: labels and history are not stored; is the disk full?"

      - alert: BenchwatchLearnerFailing
        expr: benchwatch_learner_up == 0
        for: 5m
        labels: {severity: medium}
        annotations:
          summary: "{{ $labels.bench }}: learning fails; the last good model stays in use"

      - alert: BenchwatchConfigRefused
        expr: benchwatch_config_ok == 0
        labels: {severity: medium}
        annotations:
          summary: "{{ $labels.bench }}: the edited config was refused; a restart would fail"
