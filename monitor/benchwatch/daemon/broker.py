"""The daemon's two connections to the broker."""

import math

from msgspec import json
from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.daemon.documents import shortened
from benchwatch.daemon.topics import WILL
from benchwatch_adapters.mqtt.client import MqttClient, Will
from benchwatch_adapters.mqtt.health import ConnectionHealth
from benchwatch_adapters.mqtt.wire import Pace
from benchwatch_adapters.store import Store

LONGEST_GATHER = {"arrival": 0.25, "data": 0.05}  # seconds between reads of a steady stream
OUTPUTS = "diagnosis", "events", "model", "replies", "trends"
SUBSCRIBED = "subscriptions"  # the store's key for every filter that a kept session may hold


class Broker:
    """A broker keeps one queue for each client, so readings have a connection to themselves.

    On a shared one, a flood of them would hold up commands and the acknowledgements of alarms.
    """

    def __init__(self, config: Config, prefix: str, store: Store) -> None:
        self._store = store
        self._subscribed = json.decode(store.database.setting(SUBSCRIBED) or "[]", type=set[str])
        name = config.broker.client_id or f"benchwatch-{config.bench}"
        settings = replace(config.broker, client_id=None)
        # By arrival a backlog would look fresh, so the broker is to keep none, and drop any it has.
        expiry = settings.session_expiry if config.clock == "data" else 0
        self.readings = MqttClient(
            replace(settings, session_expiry=expiry),
            f"{name}.r",
            obsolete=self._subscribed if expiry else (),
            pace=_pace(config),
        )
        self.control = MqttClient(
            settings,
            name,
            commands=[f"{prefix}/commands/+"],
            will=Will(f"{prefix}/status", WILL),
            owned=f"{prefix}/alarms/+",
            outputs=[f"{prefix}/{topic}" for topic in OUTPUTS],
            shorten=shortened,
        )

    def remember(self, filters: list[str]) -> None:
        """MQTT cannot list a session's subscriptions, so the next start needs our own record."""
        if not self._subscribed.issuperset(filters):
            self._store.database.set(SUBSCRIBED, json.encode(sorted({*self._subscribed, *filters})))
            self._subscribed.update(filters)

    @property
    def health(self) -> ConnectionHealth:
        readings, control = self.readings.health, self.control.health
        return ConnectionHealth(
            connected=readings.connected and control.connected,
            connects=max(readings.connects, control.connects),
            problem=control.problem or readings.problem,
            received=readings.received,
            dropped_readings=readings.dropped_readings,
            dropped_commands=control.dropped_commands,
            refused_publishes=control.refused_publishes,
        )


def _pace(config: Config) -> Pace:
    step, longest = config.step, LONGEST_GATHER[config.clock]
    if config.clock == "data":
        return Pace(min(step / 20, longest))  # this adds to a step's latency
    # Reading just before a step ends keeps each sample in the step that it came in.
    period = step / max(4, math.ceil(step / longest))
    return Pace(period, lead=min(max(step / 50, 0.005), period / 2))
