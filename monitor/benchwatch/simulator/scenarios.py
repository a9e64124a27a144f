"""A timetable of faults, stops and shifts, played on an engine."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from benchwatch.simulator.engine import RECOVERY_SECONDS, Engine, Recording
from benchwatch.simulator.parts import DAY
from benchwatch_bn.errors import InputError

STOP, OIL_CHANGE = "stop", "oil_change"
BLOCK_STEPS = 20_000
RUN_DOWN_SECONDS = 15  # a shift's record goes on for this long after the engine is stopped
SHIFT_SECONDS = (600, 23 * 3600)


class Episode(NamedTuple):
    fault: str  # what `Engine.inject` takes; STOP, for a time with the engine off; or OIL_CHANGE
    start: float  # recorded seconds into the play, so the nights between shifts do not count
    duration: float
    severity: float = 0.6
    ramp: float = 10.0


def play(
    engine: Engine, seconds: float, episodes: Sequence[Episode] = (), shift: float | None = None
) -> Iterator[Recording]:
    """Run the engine through the episodes, which may overlap, in blocks of bounded size.

    With `shift`, it runs for that many seconds a day, and rests after each whole shift.
    """
    if shift is not None and not SHIFT_SECONDS[0] <= shift <= SHIFT_SECONDS[1]:
        raise InputError("a shift must last from 10m to 23h")
    total = round(seconds / engine.step)
    spans = [
        (round(e.start / engine.step), round((e.start + e.duration) / engine.step), e)
        for e in episodes
    ]
    length = round(shift / engine.step) if shift else total + 1
    nights = range(length, total + 1, length)
    run_down = round(RUN_DOWN_SECONDS / engine.step)
    run_downs = [night - run_down for night in nights]
    changes = {step for first, end, _ in spans for step in (first, end) if step < total}
    cuts = {*range(0, total, BLOCK_STEPS), *changes, *nights, *run_downs, total}
    for now, until in pairwise(sorted(cuts)):
        for episode in (e for first, end, e in spans if first < end == now):
            _end(engine, episode)
        for episode in (e for first, end, e in spans if now == first < end):
            _begin(engine, episode)
        is_stopped = any(e.fault == STOP and first <= now < end for first, end, e in spans)
        if is_stopped or (shift and now % length >= length - run_down):
            engine.stop()
        yield engine.run(until - now)
        if until in nights:
            engine.rest(DAY - length * engine.step)


def _begin(engine: Engine, episode: Episode) -> None:
    if episode.fault == OIL_CHANGE:
        engine.change_oil()
    elif episode.fault != STOP:
        engine.inject(episode.fault, episode.severity, episode.ramp)


def _end(engine: Engine, episode: Episode) -> None:
    if episode.fault == STOP:
        engine.start()
    elif episode.fault != OIL_CHANGE:
        engine.repair(episode.fault)


def each_fault(faults: Sequence[str], seconds: float, seed: int) -> list[Episode]:
    """A third of the time in health, then as many of the faults as fit, one by one."""
    random = np.random.default_rng(seed)
    count = min(len(faults), int(2 / 3 * seconds / (2 * RECOVERY_SECONDS)))
    slot = 2 / 3 * seconds / max(count, 1)
    return [
        Episode(faults[chosen], seconds / 3 + place * slot, slot / 3, random.uniform(0.3, 1))
        for place, chosen in enumerate(random.permutation(len(faults))[:count])
    ]


def check_episodes(episodes: Sequence[Episode], engine: Engine, seconds: float) -> None:
    for name, start, duration, severity, _ in episodes:
        if name not in (STOP, OIL_CHANGE):
            engine.check(name, severity)
        if not (severity and duration >= 1 and start < seconds):
            needs = "a severity other than 0, a second or more, and a start before the end"
            raise InputError(f"the episode of {name} needs {needs}")
    for earlier, later in pairwise(sorted(episodes)):
        if earlier.fault == later.fault and later.start < earlier.start + earlier.duration:
            raise InputError(f"two episodes of {later.fault} overlap")
