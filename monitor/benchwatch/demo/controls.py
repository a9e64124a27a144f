"""What the page's buttons may do to the simulated engine, and when."""

from collections.abc import Mapping, Sequence

from benchwatch.simulator import Engine


class EngineControls:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.waiting: str | None = "The buttons wait: a fault now would be learned as health"

    @property
    def faults(self) -> Sequence[str]:
        return self._engine.faults

    @property
    def injected(self) -> Mapping[str, float]:
        return self._engine.injected

    def inject(self, fault: str) -> None:
        self._engine.inject(fault)

    def repair(self, fault: str) -> None:
        self._engine.repair(fault)
