"""What the page's buttons may do to the simulated engine, and when."""

from collections.abc import Mapping, Sequence

from benchwatch.simulator import Engine

SENSOR_ERROR = "oil_pressure.gain"
_SIZES = {SENSOR_ERROR: -0.2}
_SEVERITY = 0.6


class EngineControls:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.waiting: str | None = "The buttons wait: a fault now would be learned as health"

    @property
    def faults(self) -> Sequence[str]:
        return *self._engine.faults, SENSOR_ERROR

    @property
    def injected(self) -> Mapping[str, float]:
        return self._engine.injected

    def inject(self, fault: str) -> None:
        self._engine.inject(fault, _SIZES.get(fault, _SEVERITY))

    def repair(self, fault: str) -> None:
        self._engine.repair(fault)
