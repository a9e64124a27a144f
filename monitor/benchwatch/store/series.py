"""Steps as the named series that the charts draw, live or from the store."""

from collections.abc import Mapping, Sequence
from typing import get_args

import msgspec
import numpy as np

from benchwatch.config.checks import RESERVED_FAULT
from benchwatch.pipeline.events import BenchState, Steps, Verdict
from benchwatch_bn.arrays import Flags, Floats

# What a step can be called, by series. A series holds the word's place.
WORDS: dict[str, tuple[str, ...]] = {"state": get_args(BenchState), "verdict": get_args(Verdict)}
TALLIES = [f"{series}:{word}" for series, words in WORDS.items() for word in words]
PAUSE_POINTS = 5  # a longer pause between steps is a gap in the record


UNEXPLAINED = RESERVED_FAULT


class Lane(msgspec.Struct, frozen=True):
    """Of the timeline: one for each way to be faulty, and one for the unexplained."""

    name: str
    fault: str  # also the id of its alarm
    state: str | None


def lanes_of(faults: Mapping[str, Sequence[str]]) -> list[Lane]:
    faulty = [
        Lane(fault if len(states) == 2 else f"{fault}.{state}", fault, state)
        for fault, states in faults.items()
        for state in states[1:]
    ]
    return [*faulty, Lane(UNEXPLAINED, UNEXPLAINED, None)]


def lane_values(steps: Steps) -> Floats:
    """Probabilities [step, lane], NaN where there is no diagnosis."""
    faulty = [place > 0 for states in steps.faults.values() for place in range(len(states))]
    return np.column_stack([steps.probabilities[:, np.array(faulty, bool)], steps.unexplained])


def resolution(step: float) -> float:
    """The least time between two points of a chart."""
    return max(float(step), 1.0)


def lane_series(lane: Lane) -> str:
    return f"p:{lane.fault}:{lane.state or ''}"


def series_names(faults: Mapping[str, Sequence[str]], sensors: Sequence[str]) -> list[str]:
    readings = [f"{kind}:{name}" for kind in ("observed", "expected", "spread") for name in sensors]
    return [*WORDS, *map(lane_series, lanes_of(faults)), *readings]


def series_values(steps: Steps) -> Floats:
    """[step, series]"""
    parts = word_places(steps), lane_values(steps), steps.observed, steps.expected, steps.spread
    return np.column_stack(parts)


def word_places(steps: Steps) -> Floats:
    """[step, series of `WORDS`]"""
    said: dict[str, Sequence[str]] = {"state": steps.states, "verdict": steps.verdicts}
    return np.array([list(map(WORDS[name].index, said[name])) for name in WORDS], float).T


def word_flags(places: Floats) -> Flags:
    """[step, tally], from `word_places`."""
    sizes = map(len, WORDS.values())
    return np.hstack([places[:, [at]] == np.arange(size) for at, size in enumerate(sizes)])


def durations(times: Floats, previous: float, step: float) -> tuple[Floats, Flags]:
    """The seconds that each step stands for, and which steps come after a gap."""
    pauses = np.diff(times, prepend=previous)
    follows = (pauses > 0) & (pauses <= PAUSE_POINTS * resolution(step))
    return np.where(follows, pauses, step), ~follows
