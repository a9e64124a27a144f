"""Weight of evidence: the mean of what a sensor says alone and what it adds to its parents.

Alone, it would miss a fault that lies in the residual between two sensors. Added to its
parents, it would miss a reading that one of them repeats.
"""

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.filtering import Beliefs
from benchwatch_bn.diagnosis.jumps import ALLOWED, ESTIMATE, VARIANCE
from benchwatch_bn.diagnosis.shifts import Graph
from benchwatch_bn.diagnosis.weighing import Causes, fits


def evidence_for(
    accused: Flags, step: Beliefs, missing: Flags, causes: Causes, graph: Graph, spreading: Floats
) -> Floats:
    """[sensor]: nats for the `accused` causes, against the leading combination without them."""
    leader = step.leaders[step.leaders >= 0]
    others, own = leader[~accused[leader]], leader[accused[leader]]
    if not len(own):
        own = np.flatnonzero(accused)[np.argsort(-step.causes[accused])[:1]]
    moves, variances = (
        spreading @ np.where(missing, 0, step.shifts[ESTIMATE]),
        spreading**2 @ np.where(missing, 0, step.shifts[VARIANCE]),
    )
    # Without the allowance for healthy jumps, or a large shift would count for no more than one.
    shifts, nats = step.shifts.copy(), []
    shifts[ALLOWED] = 0
    for members in (np.r_[others, own], others):
        likelihoods, expected = fits(causes, graph, members, shifts, missing)
        nats.append(likelihoods - (moves - expected) ** 2 / (2 * (variances + causes.wander**2)))
    return np.where(missing, 0, (nats[0] - nats[1]) / 2)
