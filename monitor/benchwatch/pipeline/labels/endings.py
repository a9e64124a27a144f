"""What ends a label that nobody closes: a recovery, an alarm, a stop or a gap."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from benchwatch.pipeline.events import AlarmChanged, LabelChanged
from benchwatch.pipeline.labels.book import LabelBook
from benchwatch_adapters.store.records import just_after, just_before
from benchwatch_bn.arrays import Flags, Floats

FAULTY, HEALTHY = 0.9, 0.2  # on the likeliest of the faults and `unexplained`
STEPS = 20  # fewer than a gap, for which the trainer holds back an open label's newest cases


class Ending(NamedTuple):
    """Nobody vouches for the engine past this; the bench's own signal still does."""

    onset: float
    begun_by: float
    reason: str
    healthy: bool | None = None  # which labels it ends; None for all


def end_open(
    book: LabelBook, changes: list[AlarmChanged], others: Iterable[Ending] = ()
) -> list[LabelChanged]:
    """An alarm also withdraws the health that was assumed just before it."""
    endings, withdrawn = list(others), list[LabelChanged]()
    for change in changes:
        alarm, time = change.alarm, change.alarm.time or 0.0
        if change.cause == "raised" and alarm.onset is not None:
            endings.append(Ending(alarm.onset, time, f"alarm {alarm.id}", healthy=True))
            if not alarm.id.startswith("sensor."):  # that one's readings teach nothing
                since = alarm.onset - book.soon
                withdrawn += book.withdraw(since, time, f"alarm {alarm.id}")
        elif change.cause == "engine_off":
            endings.append(Ending(time, just_before(time), "the engine stopped"))
    endings.sort(key=lambda ending: ending.onset)
    return withdrawn + [e for ending in endings for e in book.close_begun(*ending)]


def interruptions(times: Floats, gap: float) -> list[Ending]:
    lasts = times[:-1][np.diff(times) > gap].tolist()
    return [Ending(just_after(last), last, "the run was interrupted") for last in lasts]


class Recovery:
    """Notices when the readings are plainly healthy again after a fault."""

    def __init__(self, faulty_at: float) -> None:
        self._faulty_at = faulty_at
        self._since, self._steps = math.inf, 0

    def follow(self, times: Floats, worst: Floats, alarming: Flags) -> list[Ending]:
        """`worst` is the likeliest of the faults and `unexplained`, whose alarms outlast a stop."""
        found: dict[float, float] = {}
        for time, chance, is_alarming in zip(
            times.tolist(), worst.tolist(), alarming.tolist(), strict=True
        ):
            if is_alarming or chance >= FAULTY:
                self._faulty_at = time
            if math.isnan(chance):
                continue
            if chance > HEALTHY:
                self._since, self._steps = math.inf, 0
                continue
            self._since, self._steps = min(self._since, time), self._steps + 1
            if self._steps >= STEPS:
                found[self._since] = self._faulty_at
        reason = "the readings are healthy again"
        return [Ending(since, min(since, last), reason, False) for since, last in found.items()]
