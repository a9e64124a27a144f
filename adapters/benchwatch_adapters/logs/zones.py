"""Wall-clock times as instants, through the hours that summer time skips and repeats."""

from datetime import datetime, timedelta, tzinfo

import numpy as np

from benchwatch_adapters.logs.table import ColumnCells
from benchwatch_bn.arrays import Flags, Floats

_QUARTER_HOUR = 900  # zones change their offset only on one


def localise(
    cells: ColumnCells, wall: Floats, local: Flags, zone: tzinfo, previous: float | None
) -> Floats:
    """Unix seconds. A repeated time is the one nearer to the row before, which was `previous`."""
    quarters, places = np.unique(wall // _QUARTER_HOUR, return_inverse=True)
    offsets = np.array([_offsets(quarter * _QUARTER_HOUR, zone) for quarter in quarters.tolist()])
    early, late = wall - offsets[places].T * local
    cells.refuse(early > late, f"does not exist in {zone}: the clocks skipped it")
    times, repeated = early.copy(), early < late
    if previous is None:
        cells.refuse(repeated, f"occurs twice in {zone}; write its offset, as in +02:00")
        return np.asarray(times)
    # With no row before it, the first clear row anchors those that lead up to it.
    lead = int(np.argmin(repeated)) if np.isnan(previous) else 0
    if np.isnan(previous) and repeated.all():
        lead = _before_step_back(cells, wall, zone)
        repeated[lead] = False
    for row in reversed(range(lead)):
        times[row] = _nearer(early[row], late[row], times[row + 1])
    for row in (np.flatnonzero(repeated[lead:]) + lead).tolist():
        times[row] = _nearer(late[row], early[row], times[row - 1] if row else previous)
    return np.asarray(times)


def _offsets(wall: float, zone: tzinfo) -> list[float]:
    moment = datetime(1970, 1, 1) + timedelta(seconds=wall)
    spans = (zone.utcoffset(moment.replace(fold=fold)) for fold in (0, 1))
    return [span.total_seconds() if span else 0.0 for span in spans]


def _nearer(preferred: float, other: float, neighbour: float) -> float:
    return preferred if abs(preferred - neighbour) <= abs(other - neighbour) else other


def _before_step_back(cells: ColumnCells, wall: Floats, zone: tzinfo) -> int:
    """A row on the earlier side of the change, when every row lies in the repeated hour."""
    steps = np.diff(wall)
    if not (np.abs(steps) > 1800).any():
        raise cells.error(0, f"occurs twice in {zone}; set time_zone to its offset, as '+02:00'")
    row = int(np.argmax(np.abs(steps)))
    return row if steps[row] < 0 else row + 1
