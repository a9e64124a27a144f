"""The daemon's two connections to the broker."""

from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.daemon.announcer import WILL
from benchwatch_adapters.mqtt.client import MqttClient, Will
from benchwatch_adapters.mqtt.health import Health

MAX_GATHER = 0.05  # seconds between reads of a steady stream


class Broker:
    """A broker keeps one queue for each client, so readings have a connection to themselves.

    On a shared one, a flood of them would hold up commands and the acknowledgements of alarms.
    """

    def __init__(self, config: Config, prefix: str) -> None:
        name = config.broker.client_id or f"benchwatch-{config.bench}"
        settings = replace(config.broker, client_id=None)
        # Under the data clock this adds to a step's latency; by arrival it only blurs times.
        gather = min(config.step / (10 if config.clock == "arrival" else 20), MAX_GATHER)
        self.readings = MqttClient(settings, f"{name}.r", gather=gather)
        self.control = MqttClient(
            settings,
            name,
            commands=[f"{prefix}/commands/+"],
            will=Will(f"{prefix}/status", WILL),
            owned=f"{prefix}/alarms/+",
        )

    @property
    def health(self) -> Health:
        readings, control = self.readings.health, self.control.health
        return Health(
            connected=readings.connected and control.connected,
            connects=max(readings.connects, control.connects),
            problem=control.problem or readings.problem,
            received=readings.received,
            dropped_readings=readings.dropped_readings,
            dropped_commands=control.dropped_commands,
            refused_publishes=control.refused_publishes,
        )
