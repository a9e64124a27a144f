"""Labels from the bench's own fault-injection signal, `label_topic`."""

import math
from collections import deque
from collections.abc import Iterator

from benchwatch.config import Config
from benchwatch.pipeline.events import LabelChanged
from benchwatch.pipeline.labels.book import SIGNAL, LabelBook
from benchwatch_adapters.store.records import Label, just_before
from benchwatch_bn.arrays import Floats

MAX_WAITING = 10_000  # changes of the signal while no step ends


class LabelSignal:
    """Each fault's state holds until the next message. While one is unknown nothing is labelled."""

    def __init__(self, config: Config) -> None:
        self._faults = [(name, config.faults[name].states) for name in config.signalled_faults]
        self._states: list[str | None] = [None] * len(self._faults)
        self._changes: deque[tuple[float, dict[str, str] | None]] = deque(maxlen=MAX_WAITING)

    def is_news(self, signal: int, value: float) -> bool:
        return self._states[signal] != self._state(signal, value)

    def hear(self, signal: int, value: float, time: float) -> None:
        self._states[signal] = self._state(signal, value)
        self.repeat(time)

    def repeat(self, time: float) -> None:
        """Label afresh from `time` on, as after the open label was closed for another reason."""
        if self._faults:
            named = zip(self._faults, self._states, strict=True)
            faults = {name: state for (name, _), state in named if state and state != "healthy"}
            self._changes.append((time, None if None in self._states else faults))

    def label(self, book: LabelBook, times: Floats, now: float) -> Iterator[LabelChanged]:
        """Turn the changes up to the last of these steps into labels."""
        while self._changes and self._changes[0][0] <= times[-1]:
            time, faults = self._changes.popleft()
            start = float(times[times.searchsorted(time)])
            if self._changes and self._changes[0][0] <= start:
                continue
            yield from book.close_all(just_before(start), "the signal changed", given_by=SIGNAL)
            if faults is not None:
                name = f"signal-{start:.6f}-{now:.3f}"
                label = Label(id=name, start=start, end=None, faults=faults, by=SIGNAL, time=now)
                yield from book.add(label)

    def _state(self, signal: int, value: float) -> str | None:
        return None if math.isnan(value) else self._faults[signal][1][int(value)]
