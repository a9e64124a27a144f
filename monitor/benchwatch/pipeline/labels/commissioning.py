"""With no model, the first period of running is taken to be healthy."""

import numpy as np

from benchwatch.config import Config, duration_text
from benchwatch.pipeline.events import CommissioningProgress
from benchwatch.pipeline.labels.book import ITSELF
from benchwatch_adapters.store.records import Label
from benchwatch_bn.arrays import Flags, Floats

BRIEF_SECONDS, BRIEF_STEPS = 480.0, 60  # whichever is longer, after a rebaseline


def commission(
    config: Config,
    so_far: CommissioningProgress,
    times: Floats,
    starts: Flags,
    previous: float,
    now: float,
) -> CommissioningProgress | Label:
    """Count these cases, which follow one at `previous`; once there are enough, give the label."""
    start = float(times[0]) if so_far.start is None else so_far.start
    pauses = np.diff(times, prepend=previous)
    lengths = np.where(starts | (pauses > config.gap), config.step, pauses)
    seconds = so_far.seconds + np.cumsum(lengths)
    brief = max(BRIEF_SECONDS, BRIEF_STEPS * config.step)
    period = min(config.commissioning, brief) if so_far.is_brief else config.commissioning
    last = int(np.searchsorted(seconds, period - config.step / 2))
    if last == len(times):
        return CommissioningProgress(
            start=start, seconds=float(seconds[-1]), is_brief=so_far.is_brief
        )
    return Label(
        id=f"commissioning-{start:.3f}-{now:.0f}",
        start=start,
        end=float(times[last]),
        by=ITSELF,
        note=f"the first {duration_text(period)} of running",
        time=now,
        commissioning=True,
        assumed=True,
        unscreened=True,
    )
