"""When each alarm is due to be raised or to clear. It knows nothing of an alarm's life cycle."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from benchwatch.pipeline.alarms.conditions import Signs
from benchwatch.pipeline.alarms.rules import Rule

# Steps for which a diagnosed condition must last, if its on-delay is shorter.
CONTESTED_WAIT = 8  # a fault that may be the passing pattern of another
MODEST_WAIT = 25  # `unexplained`, unless the departure is gross
NAMED_WAIT = 40  # `unexplained` beside a named fault, which may yet account for it
LONGEST_WAIT = 60.0  # seconds, however long a step is

RETURNS_WITHIN = 4 * 3600.0  # seconds after clearing, in which a raise is the same trouble again
QUIET_SECONDS = (0.0, 600.0, 3600.0)  # of running before a modest alarm clears, by its returns


class Sign(NamedTuple):
    """Of one alarm in one step. Neither flag is true in the deadband, or without data."""

    holds: bool
    ended: bool
    wait: int = 0  # steps
    lingers: bool = False  # if it keeps coming back


def diagnosed_sign(signs: Signs, row: int, column: int, active: set[int]) -> Sign:
    """While health is ruled out, some alarm stays on. `active` are the diagnosed ones that are."""
    on, off, unexplained = signs.on[row], signs.off[row], signs.unexplained
    is_named = any(not off[fault] for fault in active if fault != unexplained)
    is_covered = is_named or signs.is_well[row]
    if column != unexplained:
        is_covered = is_covered or unexplained in active or column not in active
        wait = CONTESTED_WAIT if on[column] and signs.contested[row][column] else 0
        return Sign(on[column], off[column] and is_covered, wait, lingers=not is_named)
    holds = on[column] or (signs.is_unwell[row] and not is_named)
    if signs.has_likely_fault[row] or active - {unexplained}:
        wait = NAMED_WAIT
    elif signs.is_gross[row]:
        wait = 0 if on[column] else CONTESTED_WAIT
    else:
        wait = MODEST_WAIT if signs.filters_modest else 0
    return Sign(holds, off[column] and is_covered, wait, lingers=True)


@dataclass
class Timer:
    """One alarm's delays."""

    since: float | None = None  # when the running delay began
    is_gross: bool = False  # at any time since it was raised
    returns: int = 0
    quiet: float = 0.0  # seconds of running in which it could have cleared, since it last held
    cleared: float = -math.inf

    def is_due_on(self, rule: Rule, sign: Sign, time: float, step: float) -> bool:
        if not sign.holds:
            # Missing data break a run of good steps, but not a run of bad ones.
            self.since = None if sign.ended else self.since
            return False
        return self._has_lasted(max(rule.on_delay, min(sign.wait * step, LONGEST_WAIT)), time, step)

    def is_due_off(self, rule: Rule, sign: Sign, time: float, step: float) -> bool:
        self.quiet = 0.0 if sign.holds else self.quiet + step * sign.ended
        if not sign.ended:
            self.since = None
            return False
        needed = QUIET_SECONDS[self.returns] if sign.lingers and not self.is_gross else 0.0
        return self._has_lasted(rule.off_delay, time, step) and self.quiet >= needed

    def note_raise(self, time: float) -> None:
        is_return = 0 <= time - self.cleared <= RETURNS_WITHIN
        self.returns = min(self.returns + 1, len(QUIET_SECONDS) - 1) if is_return else 0
        self.since, self.is_gross, self.quiet = None, False, 0.0

    def note_clear(self, time: float) -> None:
        # The repair of a plain fault ends the story.
        self.since, self.cleared = None, -math.inf if self.is_gross else time

    def _has_lasted(self, delay: float, time: float, step: float) -> bool:
        self.since = time if self.since is None else self.since
        return time - self.since >= delay - step / 4  # the steps' times jitter
