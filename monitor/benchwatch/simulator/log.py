"""A simulation as a labelled log, which the engine profile reads."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from benchwatch.simulator.engine import Engine, Recording
from benchwatch_adapters.logs.writer import writing_log

LABELS = np.array(["healthy", "present", ""], object)  # by Recording.faults; UNLABELLED is the last


def write_log(
    path: Path,
    engine: Engine,
    blocks: Iterable[Recording],
    start: float,
    reached: Callable[[float], None] = lambda _: None,
) -> None:
    """`start` is the Unix time of the first step. `reached` is told the seconds recorded."""
    steps = 0
    with writing_log(path, ["time", *engine.sensors, *engine.faults]) as log:
        for block in blocks:
            samples = np.where(block.sampled, block.readings, np.nan)  # written as empty cells
            log.write([start + block.times, *samples.T, *LABELS[block.faults.T].tolist()])
            steps += len(block.times)
            reached(steps * engine.step)
