"""The keys of a bench's config. docs/configuration.md describes each."""

import math
from typing import Annotated, Literal

import msgspec

from benchwatch.config.values import Duration
from benchwatch_adapters.logs.options import LogOptions
from benchwatch_adapters.mqtt.settings import BrokerSettings
from benchwatch_adapters.mqtt.topics import check_filter
from benchwatch_adapters.payloads.source import Source
from benchwatch_bn.errors import InputError

GAP_STEPS = 30  # a longer gap in the data starts a new run

Severity = Literal["low", "medium", "high", "critical"]
Probability = Annotated[float, msgspec.Meta(gt=0, lt=1)]
Edges = tuple[tuple[str, str], ...]
Effect = float | Literal["low", "high"]


class ConfigTable(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Range(ConfigTable, frozen=True, kw_only=True):
    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise InputError("low must be below high")


class Limits(Range, frozen=True, kw_only=True):
    deadband: Annotated[float, msgspec.Meta(ge=0)] = 0.0
    on_delay: Duration | None = None
    off_delay: Duration | None = None
    severity: Severity = "critical"

    def __post_init__(self) -> None:
        super().__post_init__()
        if math.isinf(self.low) and math.isinf(self.high):
            raise InputError("give low, high or both")
        if not 2 * self.deadband < self.high - self.low:
            raise InputError("with this deadband the alarm could never clear")


class AlarmSettings(ConfigTable, frozen=True, kw_only=True):
    """What is left out comes from `[alarms]`, and then from the defaults."""

    raise_at: Probability | None = None
    clear_at: Probability | None = None
    on_delay: Duration | None = None
    off_delay: Duration | None = None
    severity: Severity | None = None


class SensorConfig(Source, frozen=True, kw_only=True):
    unit: str = ""
    role: Literal["evidence", "operating_point"] = "evidence"
    limits: Limits | None = None
    range: Range | None = None
    max_age: Duration | None = None
    column: str | None = None
    renamed_from: str | None = None
    renamed_states: dict[str, str] = msgspec.field(default_factory=dict)  # old to new


class FaultConfig(ConfigTable, frozen=True, kw_only=True):
    states: tuple[str, ...] = ("healthy", "present")
    # By sensor, for every state but the first; or by state, and then by sensor.
    effects: dict[str, Effect | dict[str, Effect]] = {}
    advice: str = ""
    alarm: AlarmSettings = AlarmSettings()
    label_column: str | None = None
    label_topic: str | None = None
    label_field: str | None = None
    renamed_from: str | None = None
    renamed_states: dict[str, str] = {}

    def __post_init__(self) -> None:
        if len(self.states) < 2 or self.states[0] != "healthy":
            raise InputError('states must be "healthy" and then at least one more')
        if self.label_topic is not None:
            check_filter(self.label_topic)
        elif self.label_field is not None:
            raise InputError("label_field needs label_topic")

    def effects_of(self, state: str) -> dict[str, Effect]:
        common = {key: size for key, size in self.effects.items() if not isinstance(size, dict)}
        own = self.effects.get(state)
        return common | own if isinstance(own, dict) else common


class Running(ConfigTable, frozen=True, kw_only=True):
    sensor: str
    above: float = 0.0

    def __post_init__(self) -> None:
        if not math.isfinite(self.above):
            raise InputError("above must be a finite number")


class NetworkSettings(ConfigTable, frozen=True, kw_only=True):
    edges: Edges = ()
    required: Edges = ()
    forbidden: Edges = ()
    max_beta: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    memory: Annotated[int, msgspec.Meta(ge=100, le=10**8)] | None = None
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0


class HistorySettings(ConfigTable, frozen=True, kw_only=True):
    keep: Duration = Duration(7 * 86400)
    max_mb: Annotated[float, msgspec.Meta(ge=1)] = 1024


class HttpSettings(ConfigTable, frozen=True, kw_only=True):
    host: str = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 9478
    token_file: str | None = None


class Config(ConfigTable, frozen=True, kw_only=True):
    bench: str
    sensors: dict[str, SensorConfig]
    faults: dict[str, FaultConfig] = {}
    step: Duration = Duration(1)
    clock: Literal["arrival", "data"] = "arrival"
    running: Running | None = None
    commissioning: Duration = Duration(1800)
    assume_health: bool = True
    state_dir: str = ""
    alarms: AlarmSettings = AlarmSettings()
    network: NetworkSettings = NetworkSettings()
    history: HistorySettings = HistorySettings()
    broker: BrokerSettings = BrokerSettings()
    http: HttpSettings = HttpSettings()
    log: LogOptions = LogOptions()

    @property
    def gap(self) -> float:
        """The longest pause, in seconds, within one run."""
        return GAP_STEPS * self.step

    @property
    def signalled_faults(self) -> list[str]:
        return [name for name, fault in self.faults.items() if fault.label_topic]

    @property
    def channels(self) -> list[Source]:
        """Everything subscribed to: the sensors, then each fault's `label_topic`."""
        signals = [
            Source(topic=f.label_topic, field=f.label_field, states=f.states, send_on_change=True)
            for f in map(self.faults.__getitem__, self.signalled_faults)
        ]
        return [*self.sensors.values(), *signals]

    def alarm_settings(self, own: AlarmSettings) -> AlarmSettings:
        """`own`, with every key that it leaves out filled in."""
        defaults = AlarmSettings(
            raise_at=0.9,
            clear_at=0.6,
            on_delay=Duration(2 * self.step),
            off_delay=Duration(10 * self.step),
            severity="high",
        )
        layers = map(msgspec.structs.asdict, (defaults, self.alarms, own))
        return AlarmSettings(**{k: v for keys in layers for k, v in keys.items() if v is not None})
