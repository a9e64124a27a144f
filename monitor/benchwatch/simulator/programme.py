"""The test programme: idling, steady points and transient cycles, in random order."""

import numpy as np

from benchwatch_bn.arrays import Floats

RATED_SPEED = 3000.0  # rpm
IDLE = (800 / RATED_SPEED, 0.0)
LOWEST_LOADED = 1000 / RATED_SPEED
RAMP_SECONDS = (2, 6)
DWELL_SECONDS = {"idle": (20, 120), "steady": (20, 120), "transient": (1, 8)}
USUAL_MIX = (0.15, 0.55, 0.3)  # how often each of those comes
CYCLE_POINTS = (6, 24)
LONG_DWELL = (0.04, 8)  # its chance, and how many times longer it is


class Programme:
    """Set-points of speed and load, as shares of the rated."""

    def __init__(self, random: np.random.Generator, step: float) -> None:
        self._random, self._step = random, step
        self._mix = np.array(USUAL_MIX)
        self._upcoming = np.empty((0, 2))
        self._last = self._points(1)[0]

    def begin_with_idle(self) -> None:
        self._last = np.array(IDLE)
        self._upcoming = self._stretch("idle", 1)

    def change_mix(self) -> None:
        """Another day's test: mostly transient, say, or mostly steady."""
        self._mix = self._random.dirichlet(8 * np.array(USUAL_MIX))

    def take(self, steps: int) -> Floats:
        """[step, (speed, load)]"""
        stretches, planned = [self._upcoming], len(self._upcoming)
        while planned < steps:
            kind = str(self._random.choice([*DWELL_SECONDS], p=self._mix))
            is_long = kind != "transient" and self._random.random() < LONG_DWELL[0]
            stretches.append(self._stretch(kind, LONG_DWELL[1] if is_long else 1))
            planned += len(stretches[-1])
        points, self._upcoming = np.split(np.concatenate(stretches), [steps])
        return points

    def _stretch(self, kind: str, lengthening: float) -> Floats:
        """Ramp to each of its points in turn, and dwell there."""
        count = int(self._random.integers(*CYCLE_POINTS)) if kind == "transient" else 1
        points = np.array([IDLE]) if kind == "idle" else self._points(count)
        ramps = self._random.uniform(*RAMP_SECONDS, count)
        dwells = lengthening * self._random.uniform(*DWELL_SECONDS[kind], count)
        corners = np.cumsum([0, *np.column_stack([ramps, dwells]).ravel()])
        levels = np.vstack([self._last, points.repeat(2, axis=0)])
        self._last = points[-1]
        times = np.arange(0, corners[-1], self._step)
        return np.column_stack([np.interp(times, corners, level) for level in levels.T])

    def _points(self, count: int) -> Floats:
        """Anywhere under the full-load curve, which is low until there is boost."""
        speed = self._random.uniform(LOWEST_LOADED, 1, count)
        full_load = np.interp(speed, (LOWEST_LOADED, 0.55), (0.55, 1))
        return np.column_stack([speed, full_load * self._random.random(count)])
