"""Drive the pipeline from a log."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from benchwatch.config import Config
from benchwatch.logfiles import LabelRange, read_bench_log
from benchwatch.pipeline import Pipeline, Saved
from benchwatch.pipeline.events import Event, Rejected, TimelineEnded
from benchwatch_bn.errors import InputError

BLOCK_STEPS = 2000


class LogPlayer:
    def __init__(self, config: Config, saved: Saved, log: Path, label_file: Path | None) -> None:
        self.pipeline = Pipeline(config, saved, now=0.0, from_log=True)
        self.labels: list[LabelRange] = []
        self.block_steps = BLOCK_STEPS  # about how many go through the pipeline at once
        self._config, self._log, self._label_file = config, log, label_file
        faults = saved.model.diagnosis.spec.faults if saved.model.diagnosis else ()
        self._learned = {fault.name: fault.states for fault in faults}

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
        for block in read_bench_log(self._config, self._log, self._label_file, self._learned):
            self.labels += block.labels
            start, size = 0, len(block.readings.times)
            while start < size:
                stop = min(start + self.block_steps * len(self._config.sensors), size)
                yield from self.pipeline.feed(block.readings.picked(slice(start, stop)), 0.0)
                progress(done + (block.fraction - done) * stop / size)
                start = stop
            done = block.fraction
        yield from self.pipeline.flush()
