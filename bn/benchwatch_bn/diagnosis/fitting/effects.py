"""A fault's departure from health: as the expert describes it, or as labelled cases show it."""

from collections.abc import Mapping

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.bench import ExpertEffect
from benchwatch_bn.diagnosis.inputs import SLOPE, SPREAD
from benchwatch_bn.diagnosis.layout import Columns
from benchwatch_bn.diagnosis.scoring.cells import Cells

# Each is a hidden size of the fault, and each cell's own severity spreads around it.
UNKNOWN_SIZES = np.array([2.5, 7, 20])  # of "low" and "high", in healthy standard deviations
KNOWN_SIZES = np.array([0.5, 1.6])  # as multiples of what was stated or seen
SEVERITY_SPREAD = 0.35
# How far one sensor may stray from the pattern, as a share of the fault's size.
NAMED_SLACK, SEEN_SLACK, NEIGHBOUR_SLACK, OTHER_SLACK = 0.45, 0.25, 0.35, 0.04
_ONSET_SLOPE = 0.3


def related_sensors(named: Flags, links: Floats) -> Flags:
    """[state, sensor]: where side effects that the expert left out are likeliest.

    Those are the sensors of faults that share one with the state, and their neighbours.
    """
    shared = named @ named.T @ named
    return np.asarray(shared | (shared @ (links + links.T) > 0))


def expert_departure(
    effects: Mapping[str, ExpertEffect], columns: Columns, scale: Floats, sd: Floats, near: Flags
) -> Cells | None:
    """How the readings move, in units of `scale`; `near` marks the related sensors."""
    stated = [effects.get(name, 0.0) for name in columns.names]
    signs = np.array([(effect == "high") - (effect == "low") for effect in stated])
    amounts = np.array([0 if isinstance(effect, str) else effect for effect in stated]) / scale
    named = (signs != 0) | (amounts != 0)
    if not named.any():
        return None
    multiples = np.geomspace(KNOWN_SIZES[0], KNOWN_SIZES[-1], len(UNKNOWN_SIZES))
    shifts = np.outer(UNKNOWN_SIZES, signs * sd) + np.outer(multiples, amounts)
    sizes = (np.abs(shifts) / sd)[:, named].mean(axis=1)
    unnamed = np.where(near, NEIGHBOUR_SLACK, OTHER_SLACK) * sd
    return _graded(shifts, np.where(named, NAMED_SLACK * shifts, np.outer(sizes, unnamed)))


def seen_departure(shift: Floats, error: Floats, graded: bool) -> Cells:
    """The mean shift of the labelled cases, whose standard error is `error`, at other sizes."""
    sizes = KNOWN_SIZES if graded else np.ones(1)
    return _graded(np.outer(sizes, shift), np.outer(sizes, np.hypot(SEEN_SLACK * shift, error)))


def in_layer(departure: Cells, layer: int) -> Cells:
    """A shift of level moves the average alike, the slope only as it sets in, the spread not."""
    if layer not in (SLOPE, SPREAD):
        return departure
    size = _ONSET_SLOPE if layer == SLOPE else 0.0
    moments = departure.covariances + departure.means[:, :, None] * departure.means[:, None]
    return Cells(np.ones(1), 0 * departure.means[:1], size**2 * moments[:1])


def _graded(shifts: Floats, slack: Floats) -> Cells:
    along = SEVERITY_SPREAD**2 * shifts[:, :, None] * shifts[:, None]
    across = slack[:, None] ** 2 * np.eye(shifts.shape[1])
    return Cells(np.full(len(shifts), 1 / len(shifts)), shifts, along + across)
