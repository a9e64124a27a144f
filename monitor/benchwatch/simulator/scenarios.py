"""A timetable of faults and stops, played on an engine."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from benchwatch.simulator.engine import Engine, Recording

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
