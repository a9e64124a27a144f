"""The whole engine: run it for some steps, inject and repair faults, run it again."""

from collections.abc import Iterable, Sequence
from math import ceil, isfinite
from typing import NamedTuple

import numpy as np

from benchwatch.config.checks import check_known
from benchwatch.simulator import cell, cooling
from benchwatch.simulator.fuel import FUEL
from benchwatch.simulator.gas import GAS
from benchwatch.simulator.instruments import Instruments
from benchwatch.simulator.oil import OIL
from benchwatch.simulator.parts import Conditions, Lags, Signals
from benchwatch.simulator.programme import Programme
from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.errors import InputError

SYSTEMS = {"fuel": FUEL, "oil": OIL, "gas": GAS}
RECOVERY_SECONDS = 240  # four times the slowest lag that a labelled fault passes through
COOLING_RECOVERY_SECONDS = 1800
REST_STEPS = 500  # nothing is recorded at rest, so its steps may be long
UNLABELLED = -1


class Recording(NamedTuple):
    times: Floats  # [step]; seconds since the engine was made
    readings: Floats  # [step, sensor]; a slow sensor's holds until its next sample
    faults: Ints  # [step, fault]; 0 or 1, or UNLABELLED in every column
    severity: Floats  # [step, fault]
    sampled: Flags  # [step, sensor]; whether the reading is new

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
        sister: int = 0,
    ) -> None:
        for name in systems:
            check_known(name, SYSTEMS, "system")
        self._systems = [SYSTEMS[name] for name in systems]
        self.step = step
        self.operating_points = tuple(cell.SENSORS)
        self.sensors = cell.SENSORS | {n: s for p in self._systems for n, s in p.sensors.items()}
        self.faults = tuple(fault for system in self._systems for fault in system.faults)
        unnamed = (fault for system in self._systems for fault in system.unnamed_faults)
        self.unnamed_faults = (cooling.FAULT, *unnamed)
        self.injected: dict[str, float] = {}  # the severity that each fault is heading for
        noise, programme = np.random.default_rng(seed).spawn(2)
        self._instruments = Instruments(self.sensors, noise, step)
        self._cell = cell.Cell(seed, Programme(programme, step), warm, sister)
        self._lag = Lags(step)
        self._ramps = {fault: ([0.0], [0.0]) for fault in self.faults + self.unnamed_faults}
        self._steps = 0
        self._rested = 0.0
        self._recovered_at = 0
        self._has_fresh_oil = False
        if not warm:
            self._stand(np.zeros(1), step)
            self.start()

    def check(self, fault: str, severity: float) -> None:
        """Refuse what `inject` cannot do."""
        errors = self._instruments.errors
        check_known(fault, errors if "." in fault else self.faults + self.unnamed_faults, "fault")
        if fault not in errors and not 0 <= severity <= 1:
            raise InputError(f"the severity of {fault} must be from 0 to 1, not {severity}")
        if not isfinite(severity):
            raise InputError(f"the size of {fault} must be a finite number, not {severity}")

    def inject(self, fault: str, severity: float = 0.6, ramp: float = 10.0) -> None:
        """Move a fault to a severity from 0 to 1, evenly over `ramp` recorded seconds.

        `SENSOR.offset` takes a size in the sensor's unit, and `SENSOR.gain` a share of the
        reading: -0.2 reads a fifth low. Those and `unnamed_faults` leave steps unlabelled.
        """
        self.check(fault, severity)
        last = (self._steps - 1) * self.step
        present = float(np.interp(last, *self._ramps.get(fault, ([0.0], [0.0]))))
        self._ramps[fault] = ([last, last + max(ramp, self.step)], [present, severity])
        if severity:
            self.injected[fault] = severity
        elif self.injected.pop(fault, None):
            seconds = COOLING_RECOVERY_SECONDS if fault == cooling.FAULT else RECOVERY_SECONDS
            self._recovered_at = max(self._recovered_at, self._steps + ceil(seconds / self.step))

    def repair(self, fault: str) -> None:
        self.inject(fault, 0, ramp=0)

    def change_oil(self) -> None:
        """From now on the oil is thicker, and filled higher. The engine is as healthy as before."""
        self._has_fresh_oil = True

    def stop(self) -> None:
        self._cell.running = False

    def start(self) -> None:
        if not self._cell.running:
            self._cell.programme.begin_with_idle()
        self._cell.running = True

    def hold(self, point: tuple[float, float] | None) -> None:
        """Stay at (speed in rpm, load in %); None goes back to the changing programme."""
        self._cell.held = point

    def rest(self, seconds: float) -> None:
        """Stop, let time pass unrecorded, and start another test. Faults do not grow meanwhile."""
        if not 0 < seconds < np.inf:
            raise InputError(f"a rest must last some seconds, not {seconds}")
        self.stop()
        since = self._steps * self.step + self._rested
        self._stand(since + np.linspace(0, seconds, REST_STEPS), seconds / REST_STEPS)
        self._rested += seconds
        self._cell.programme.change_mix()
        self._instruments.switch_on()
        self.start()

    def run(self, steps: int) -> Recording:
        """The next `steps` steps, at least one."""
        numbers = self._steps + np.arange(steps)
        self._steps += steps
        recorded = numbers.astype(np.float64) * self.step
        times, severity = recorded + self._rested, self._severity(recorded)
        now, signals = self._respond(times, severity, self.step)
        readings, sampled = self._instruments.read(signals, severity, now)
        faults = np.tile([int(fault in self.injected) for fault in self.faults], (steps, 1))
        has_no_label = not self.injected.keys() <= set(self.faults)
        faults[has_no_label | (numbers < self._recovered_at)] = UNLABELLED
        severities = np.column_stack([severity[fault] for fault in self.faults])
        return Recording(times, readings, faults, severities, sampled)

    def _stand(self, times: Floats, step: float) -> None:
        self._respond(times, self._severity(np.full(len(times), self._steps * self.step)), step)

    def _respond(self, times: Floats, severity: Signals, step: float) -> tuple[Conditions, Signals]:
        self._lag.step = step
        now = self._cell.advance(times, severity[cooling.FAULT], self._lag)
        now = now._replace(has_fresh_oil=self._has_fresh_oil)
        signals = dict(cell.read(now))
        for system in self._systems:
            signals.update(system.respond(now, severity, self._lag))
        return now, signals

    def _severity(self, recorded: Floats) -> Signals:
        return {fault: np.interp(recorded, *ramp) for fault, ramp in self._ramps.items()}
