"""A simulation as a labelled log, which the engine profile reads."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from benchwatch.simulator.engine import Engine, Recording
from benchwatch_adapters.logs.writer import writing_log

LABELS = np.array(["healthy", "present", ""])  # by Recording.faults; RECOVERING is the last


def write_log(
    path: Path,
    engine: Engine,
    blocks: Iterable[Recording],
    start: float,
    reached: Callable[[float], None] = lambda _: None,
) -> None:
    """`start` is the Unix time of the first step. `reached` is told the seconds done."""
    with writing_log(path, ["time", *engine.sensors, *engine.faults]) as log:
        for times, readings, faults, _ in blocks:
            log.write([start + times, *readings.round(3).T, *LABELS[faults.T].tolist()])
            reached(float(times[-1]))
