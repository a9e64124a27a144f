"""The whole engine: run it for some steps, inject and repair faults, run it again."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from benchwatch.config.checks import check_known
from benchwatch.simulator import duty
from benchwatch.simulator.fuel import FUEL
from benchwatch.simulator.gas import GAS
from benchwatch.simulator.oil import OIL
from benchwatch.simulator.parts import Lags
from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.errors import InputError

SYSTEMS = {"fuel": FUEL, "oil": OIL, "gas": GAS}
RECOVERY_SECONDS = 240  # four times the slowest lag that a fault passes through
RECOVERING = -1


class Recording(NamedTuple):
    times: Floats  # [step]; seconds since the engine was made
    readings: Floats  # [step, sensor]
    faults: Ints  # [step, fault]; 0 or 1, or RECOVERING in every column while a repair settles
    severity: Floats  # [step, fault]

    @staticmethod
    def join(parts: Iterable["Recording"]) -> "Recording":
        return Recording(*map(np.concatenate, zip(*parts, strict=True)))


class Engine:
    """The same seed and actions give the same readings, however the steps are cut into runs."""

    def __init__(
        self,
        seed: int = 0,
        systems: Sequence[str] = ("fuel", "oil"),
        *,
        warm: bool = True,
        step: float = 1.0,
    ) -> None:
        self._systems = [SYSTEMS[name] for name in systems]
        self.step = step
        self.operating_points = tuple(duty.SENSORS)
        self.sensors = duty.SENSORS | {n: s for p in self._systems for n, s in p.sensors.items()}
        self.faults = tuple(fault for system in self._systems for fault in system.faults)
        self.injected: dict[str, float] = {}  # the severity that each fault is heading for
        self._noise, programme = np.random.default_rng(seed).spawn(2)
        self._duty = duty.Duty(programme, step, warm)
        self._lag = Lags(step)
        self._ramps: dict[str, tuple[list[float], list[float]]] = {}  # times and severities
        self._steps = 0
        self._recovered_at = 0

    def inject(self, fault: str, severity: float = 0.6, ramp: float = 10.0) -> None:
        """Move a fault to a severity from 0 to 1, evenly over `ramp` seconds."""
        check_known(fault, self.faults, "fault")
        if not 0 <= severity <= 1:
            raise InputError(f"the severity of {fault} must be from 0 to 1, not {severity}")
        last = (self._steps - 1) * self.step
        present = float(self._severity(fault, np.array([last]))[0])
        self._ramps[fault] = ([last, last + max(ramp, self.step)], [present, severity])
        if severity:
            self.injected[fault] = severity
        elif self.injected.pop(fault, None):
            self._recovered_at = self._steps + ceil(RECOVERY_SECONDS / self.step)

    def repair(self, fault: str) -> None:
        self.inject(fault, 0, ramp=0)

    def stop(self) -> None:
        self._duty.running = False

    def start(self) -> None:
        self._duty.running = True

    def hold(self, point: tuple[float, float] | None) -> None:
        """Stay at (speed in rpm, load in %); None goes back to the changing programme."""
        self._duty.held = point and (point[0] / duty.RATED_SPEED, point[1] / 100)

    def run(self, steps: int) -> Recording:
        """The next `steps` steps, at least one."""
        numbers = self._steps + np.arange(steps)
        self._steps += steps
        times = numbers.astype(np.float64) * self.step
        severity = {fault: self._severity(fault, times) for fault in self.faults}
        now = self._duty.advance(steps)
        signals = dict(self._duty.read(now))
        for system in self._systems:
            signals.update(system.respond(now, severity, self._lag))
        exact = np.column_stack([signals[name] for name in self.sensors])
        readings = self._noise.normal(exact, [sensor.noise for sensor in self.sensors.values()])
        faults = np.tile([int(fault in self.injected) for fault in self.faults], (steps, 1))
        faults[numbers < self._recovered_at] = RECOVERING
        return Recording(times, readings, faults, np.column_stack(list(severity.values())))

    def _severity(self, fault: str, times: Floats) -> Floats:
        return np.asarray(np.interp(times, *self._ramps.get(fault, ([0.0], [0.0]))))
