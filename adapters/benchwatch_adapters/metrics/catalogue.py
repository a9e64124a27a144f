"""Every metric's name, labels and meaning. A name that ends in `_total` is a counter."""

from typing import NamedTuple

PREFIX = "benchwatch_"


class Metric(NamedTuple):
    meaning: str
    labels: tuple[str, ...] = ()  # besides `bench`


_SENSOR = ("sensor", "unit")
_ALARM = ("alarm", "severity")

CATALOGUE = {
    "info": Metric("Always 1", ("version",)),
    "state": Metric("1 for the bench's current state", ("state",)),
    "verdict": Metric("1 for the current verdict", ("verdict",)),
    "engine_stopped": Metric("1 if the engine was off when last heard of"),
    "baseline_confirmed": Metric("1 once a person has vouched for the healthy baseline"),
    "fault_probability": Metric("1 minus the probability of healthy", ("fault",)),
    "fault_state_probability": Metric("Probability of each state", ("fault", "state")),
    "unexplained_probability": Metric("Probability of something that no named fault explains"),
    "suspect_probability": Metric("Probability that it is off for no named fault", ("sensor",)),
    "alarm_active": Metric("1 while the alarm is unacked or acked", _ALARM),
    "alarm_state": Metric(
        "0 normal, 1 rtn_unacked, 2 acked, 3 unacked, 4 shelved, 5 suppressed, 6 out_of_service",
        _ALARM,
    ),
    "alarm_size": Metric("How far an active alarm's leading sensor is off", ("alarm", *_SENSOR)),
    "alarms_raised_total": Metric("Times that the alarm became unacked", ("alarm",)),
    "sensor_value": Metric("Reading in the last step", _SENSOR),
    "sensor_expected": Metric("Reading expected of a healthy engine", _SENSOR),
    "sensor_spread": Metric("Standard deviation around the expected reading", _SENSOR),
    "sensor_shift": Metric("Lasting part of the reading's departure from health", _SENSOR),
    "sensor_judged": Metric("0 if the sensor was unjudged in the last step", ("sensor",)),
    "sensor_up": Metric("1 if the sensor was evidence in the last step", ("sensor",)),
    "sensor_last_sample_timestamp_seconds": Metric("When its last value arrived", ("sensor",)),
    "last_sample_timestamp_seconds": Metric("When any value last arrived; 0 before the first"),
    "trend_departure": Metric("How far a drifting sensor is from health", _SENSOR),
    "trend_rate_per_hour": Metric("Its drift in an hour of running", _SENSOR),
    "trend_limit_seconds": Metric("Running time until its limit", ("sensor", "bound")),
    "model_version": Metric("The version that diagnoses"),
    "model_beta": Metric("Maturity of the network"),
    "model_edges": Metric("Edges in the network"),
    "model_cases": Metric("Cases learned from"),
    "model_timestamp_seconds": Metric("When this version was learned"),
    "model_edits_total": Metric("Edge edits since the daemon started", ("rule",)),
    "learner_up": Metric("0 while learning fails"),
    "learner_failures_total": Metric("Failed attempts to learn"),
    "learner_seconds_total": Metric("CPU time spent learning"),
    "store_up": Metric("0 while the store cannot be written"),
    "store_failures_total": Metric("Failed writes"),
    "store_size_bytes": Metric("Size of the store on disk"),
    "config_ok": Metric("0 from a refused reload until a good one"),
    "broker_connected": Metric("1 while connected and subscribed"),
    "broker_connects_total": Metric("Connections made"),
    "publishes_refused_total": Metric("Publishes that the broker refused"),
    "messages_received_total": Metric("MQTT messages received"),
    "messages_rejected_total": Metric("Payloads or fields that could not be read", ("cause",)),
    "messages_dropped_total": Metric("Messages dropped unread", ("cause",)),
    "queue_messages": Metric("Messages waiting to be decoded"),
    "samples_total": Metric("Samples decoded"),
    "samples_discarded_total": Metric("Samples left out because of their time", ("cause",)),
    "steps_total": Metric("Steps finished"),
    "steps_missed_total": Metric("Steps within a run for which no sample came"),
    "commands_total": Metric("Commands answered", ("result",)),
    "events_published_total": Metric("Events that the broker confirmed"),
    "outbox_events": Metric("Events waiting for the broker"),
}
