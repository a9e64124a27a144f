"""A timetable of faults and stops, played on an engine."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from benchwatch.config.checks import check_known
from benchwatch.simulator.engine import RECOVERY_SECONDS, Engine, Recording
from benchwatch_bn.errors import InputError

STOP = "stop"
BLOCK_STEPS = 20_000


class Episode(NamedTuple):
    fault: str  # or STOP, for a time with the engine off
    start: float  # seconds into the play
    duration: float
    severity: float = 0.6
    ramp: float = 10.0


def play(engine: Engine, seconds: float, episodes: Sequence[Episode] = ()) -> Iterator[Recording]:
    """Run the engine through the episodes, which may overlap, in blocks of bounded size."""
    total = round(seconds / engine.step)
    spans = [
        (round(e.start / engine.step), round((e.start + e.duration) / engine.step), e)
        for e in episodes
    ]
    changes = {step for first, end, _ in spans for step in (first, end) if step < total}
    for now, until in pairwise(sorted({*range(0, total, BLOCK_STEPS), *changes, total})):
        for episode in (e for first, end, e in spans if first < end == now):
            _end(engine, episode)
        for episode in (e for first, end, e in spans if now == first < end):
            _begin(engine, episode)
        yield engine.run(until - now)


def _begin(engine: Engine, episode: Episode) -> None:
    if episode.fault == STOP:
        engine.stop()
    else:
        engine.inject(episode.fault, episode.severity, episode.ramp)


def _end(engine: Engine, episode: Episode) -> None:
    if episode.fault == STOP:
        engine.start()
    else:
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


def check_episodes(episodes: Sequence[Episode], faults: Sequence[str], seconds: float) -> None:
    for name, start, duration, severity, _ in episodes:
        check_known(name, (*faults, STOP), "fault")
        if not (0 < severity <= 1 and duration >= 1 and start < seconds):
            needs = "a severity above 0 and at most 1, a second or more, and a start before the end"
            raise InputError(f"the episode of {name} needs {needs}")
    for earlier, later in pairwise(sorted(episodes)):
        if earlier.fault == later.fault and later.start < earlier.start + earlier.duration:
            raise InputError(f"two episodes of {later.fault} overlap")
