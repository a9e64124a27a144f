"""When each alarm is due to be raised or to clear. It knows nothing of an alarm's life cycle."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from benchwatch.pipeline.alarms.conditions import Signs
from benchwatch.pipeline.alarms.rules import Rule

FAINT, GROSS = 4.0, 8.0  # healthy standard deviations, of the largest departure

# Steps for which a diagnosed condition must last, if its on-delay is shorter.
CONTESTED_WAIT = 8  # a fault that may be the passing pattern of another
MODEST_WAIT = 25  # `unexplained` unless gross, and a faint fault: health has such spells
NAMED_WAIT = 40  # `unexplained` beside a named fault, which may yet account for it
LONGEST_WAIT = 60.0  # seconds, however long a step is

# Seconds after clearing in which a raise is the same trouble again. A plain fault that came once
# and went was probably repaired, while a faint one comes and goes with the load.
PLAIN_RETURNS_WITHIN, RETURNS_WITHIN = 120.0, 4 * 3600.0
LINGERING = 4.0  # then it stays on for this many times as long as its condition has held in all
LONGEST_LINGERING = 900.0  # seconds of running


class Sign(NamedTuple):
    """Of one alarm in one step. Neither flag is true in the deadband, or without data."""

    holds: bool
    ended: bool
    wait: int = 0  # steps
    is_troubled: bool = False  # health is ruled out, and this alarm may be the reason


NO_SIGN = Sign(holds=False, ended=False)


def sign_of(signs: Signs, row: int, column: int, active: Collection[int]) -> Sign:
    """`active` are the places of the alarms that are."""
    if column > signs.unexplained:
        return Sign(signs.on[row][column], signs.off[row][column])
    sign = _diagnosed(signs, row, column, {each for each in active if each <= signs.unexplained})
    is_early = column in active and sign.ended and not signs.is_settled[row]
    return NO_SIGN if is_early else sign


def _diagnosed(signs: Signs, row: int, column: int, active: set[int]) -> Sign:
    """While health is ruled out, some alarm stays on."""
    on, off, unexplained = signs.on[row], signs.off[row], signs.unexplained
    is_named = any(not off[fault] for fault in active if fault != unexplained)
    is_covered = is_named or signs.is_well[row]
    if column != unexplained:
        is_covered = is_covered or unexplained in active or column not in active
        wait = CONTESTED_WAIT if on[column] and signs.contested[row][column] else 0
        if signs.waits_by_size[column] and signs.sizes[row] < FAINT:
            wait = MODEST_WAIT
        is_troubled = on[column] or (signs.is_unwell[row] and not is_named)
        return Sign(on[column], off[column] and is_covered, wait, is_troubled)
    holds = on[column] or (signs.is_unwell[row] and not is_named)
    wait = max(wait_by_size(signs, row), 0 if on[column] else CONTESTED_WAIT)
    if signs.has_likely_fault[row] or active - {unexplained}:
        wait = NAMED_WAIT
    return Sign(holds, off[column] and is_covered, wait, holds or signs.is_unwell[row])


def wait_by_size(signs: Signs, row: int) -> int:
    """Of `unexplained`."""
    return MODEST_WAIT if signs.waits_by_size[signs.unexplained] and signs.sizes[row] < GROSS else 0


@dataclass
class Timer:
    """One alarm's delays."""

    since: float | None = None  # when the running delay began
    is_plain: bool = False  # more than faint at any time since it was raised
    has_returned: bool = False
    held: float = 0.0  # seconds, over all its returns
    quiet: float = 0.0  # seconds of running in which it could have cleared, since it last held
    returns_until: float = -math.inf

    def is_due_on(self, rule: Rule, sign: Sign, time: float, step: float) -> bool:
        if not sign.holds:
            # Missing data break a run of good steps, but not a run of bad ones.
            self.since = None if sign.ended else self.since
            return False
        return self._has_lasted(max(rule.on_delay, min(sign.wait * step, LONGEST_WAIT)), time, step)

    def is_due_off(self, rule: Rule, sign: Sign, time: float, step: float) -> bool:
        self.quiet = 0.0 if sign.is_troubled else self.quiet + step * sign.ended
        self.held += step * sign.is_troubled
        if not sign.ended:
            self.since = None
            return False
        needed = min(LINGERING * self.held, LONGEST_LINGERING) if self.has_returned else 0.0
        return self._has_lasted(rule.off_delay, time, step) and self.quiet >= needed

    def note_raise(self, time: float) -> None:
        self.has_returned = 0 <= self.returns_until - time <= RETURNS_WITHIN
        self.held *= self.has_returned
        self.since, self.is_plain, self.quiet = None, False, 0.0

    def note_clear(self, time: float) -> None:
        is_repaired = self.is_plain and not self.has_returned
        self.since, self.held = None, 0.0 if is_repaired else self.held
        self.returns_until = time + (PLAIN_RETURNS_WITHIN if is_repaired else RETURNS_WITHIN)

    def _has_lasted(self, delay: float, time: float, step: float) -> bool:
        self.since = time if self.since is None else self.since
        return time - self.since >= delay - step / 4  # the steps' times jitter
