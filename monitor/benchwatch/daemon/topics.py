"""The bench's state on its retained topics."""

import time
from collections.abc import Mapping

from msgspec.json import encode

from benchwatch.daemon.documents import Diagnosis, Heartbeat, diagnoses, model_document
from benchwatch.history.trends.forecast import Trend
from benchwatch.pipeline import Pipeline
from benchwatch.pipeline.events import AlarmStatus, Steps
from benchwatch_adapters.mqtt.client import MqttClient
from benchwatch_adapters.store.records import EdgeEdit, Version

HEARTBEAT = 5.0  # seconds
WILL = encode(Heartbeat(state="offline", verdict="unknown", baseline=None, time=None))


class RetainedTopics:
    def __init__(self, prefix: str, client: MqttClient, pipeline: Pipeline) -> None:
        self._prefix, self._client, self._pipeline = prefix, client, pipeline
        self._alarms: dict[str, AlarmStatus] = {}

    def status(self, problems: Mapping[str, str]) -> None:
        now, status = time.time(), self._pipeline.status
        heartbeat = Heartbeat(
            state=status.state,
            verdict=status.verdict,
            baseline=status.baseline,
            time=now,
            valid_until=now + 3 * HEARTBEAT,
            problems=problems,
        )
        self._client.retain(f"{self._prefix}/status", encode(heartbeat))

    def steps(self, steps: Steps, now: float) -> None:
        for diagnosis in diagnoses(steps, now + self._pipeline.patience):
            self._diagnosis(diagnosis)

    def no_diagnosis(self, state: str, now: float) -> None:
        """Replace the last probabilities, so that nobody takes them for the present."""
        pipeline = self._pipeline
        active = [alarm.id for alarm in pipeline.alarms.values() if alarm.active]
        self._diagnosis(
            Diagnosis(
                time=now if pipeline.time is None else pipeline.time,
                valid_until=now,
                state=state,
                verdict="fault" if pipeline.status.verdict == "fault" else "unknown",
                unjudged=dict.fromkeys(pipeline.sensors, "silent"),
                alarms=active,
                model=pipeline.version,
            )
        )

    def alarms(self) -> None:
        """Publish those that differ from what the broker has, and clear those that are gone."""
        current = dict(self._pipeline.alarms)
        for gone in self._alarms.keys() - current.keys():
            self._client.retain(f"{self._prefix}/alarms/{gone}", b"")
        for name, alarm in current.items():
            if self._alarms.get(name) != alarm:
                self._client.retain(f"{self._prefix}/alarms/{name}", encode(alarm))
        self._alarms = current

    def model(self, version: Version | None, edits: list[EdgeEdit], held: bool) -> None:
        self._client.retain(f"{self._prefix}/model", encode(model_document(version, edits, held)))

    def trends(self, trends: list[Trend]) -> None:
        self._client.retain(f"{self._prefix}/trends", encode(trends))

    def _diagnosis(self, diagnosis: Diagnosis) -> None:
        self._client.retain(f"{self._prefix}/diagnosis", encode(diagnosis), qos=0)
