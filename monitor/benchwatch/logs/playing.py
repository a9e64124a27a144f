"""Drive the pipeline from a log."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from benchwatch.config import Config
from benchwatch.logs import LabelRange, read_bench_log
from benchwatch.pipeline import Pipeline, SavedState
from benchwatch.pipeline.events import Event, Rejected, TimelineEnded
from benchwatch_bn.errors import InputError

BLOCK_STEPS = 2000


class LogPlayer:
    def __init__(
        self, config: Config, saved: SavedState, log: Path, label_file: Path | None
    ) -> None:
        self.pipeline = Pipeline(config, saved, now=0.0, from_log=True)
        self.labels: list[LabelRange] = []
        self.block_steps = BLOCK_STEPS  # about how many go through the pipeline at once
        self._config, self._log = config, log
        faults = saved.model.diagnosis.spec.faults if saved.model.diagnosis else ()
        learned = {fault.name: fault.states for fault in faults}
        self._blocks = iter(read_bench_log(config, log, label_file, learned))

    def start_time(self) -> float:
        """Of its first reading, or infinite. Ask before it plays."""
        seen = []
        for block in self._blocks:
            seen.append(block)
            if len(block.readings.times):
                break
        self._blocks = chain(seen, self._blocks)
        return float(seen[-1].readings.times.min(initial=math.inf)) if seen else math.inf

    def play(self, progress: Callable[[float], None]) -> Iterator[Event]:
        rejected: Counter[str] = Counter()
        for event in self._events(progress):
            if isinstance(event, TimelineEnded):
                raise InputError(f"{self._log}: its time goes back; sort it or split it")
            if isinstance(event, Rejected):
                rejected[event.cause] += event.count
            yield event
        for cause, count in rejected.items():
            warnings.warn(f"{self._log}: {count:,} {cause} samples were left out", stacklevel=1)

    def _events(self, progress: Callable[[float], None]) -> Iterator[Event]:
        done = 0.0
        for block in self._blocks:
            self.labels += block.labels
            start, size = 0, len(block.readings.times)
            while start < size:
                stop = min(start + self.block_steps * len(self._config.sensors), size)
                yield from self.pipeline.feed(block.readings.picked(slice(start, stop)), 0.0)
                progress(done + (block.fraction - done) * stop / size)
                start = stop
            done = block.fraction
        yield from self.pipeline.flush()
