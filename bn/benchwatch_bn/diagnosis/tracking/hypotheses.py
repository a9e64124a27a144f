"""The combinations of faults that are weighed at a step, compiled.

All combinations would be too many. Those weighed are health, each single fault, each labelled
combination, and whatever is one fault away from the leading one. The leader climbs from there
to any number of coinciding faults, at a cost that grows with their number and not its square.
"""

from itertools import combinations

import numpy as np

from benchwatch_bn.arrays import Floats
from benchwatch_bn.diagnosis.layout import Hypothesis, Layout
from benchwatch_bn.diagnosis.scoring.cells import Cells
from benchwatch_bn.diagnosis.scoring.novelty import Limits
from benchwatch_bn.diagnosis.scoring.parameters import Parameters, prior_of

MOST_COINCIDING = 4
_UNSEEN_COST, _OVERLAP_COST = 0.4, 4.0  # nats a step
_BLIND_COST = 0.15  # keeps a fault with no evidence either way from drifting up


class Hypotheses:
    def __init__(
        self,
        parameters: Parameters,
        layout: Layout,
        members: tuple[Hypothesis, ...],
        silent: tuple[int, ...],
    ) -> None:
        self.members = members
        self.states = layout.membership(members)
        self.prior = prior_of(len(members), len(parameters.states))
        self.reliance = np.array([_reliance(each, parameters) for each in members]).T
        self.blind_costs = _BLIND_COST * np.array([len(each) for each in members])
        self.costs = np.array([_cost(each, parameters) for each in members])
        self.scorers = [
            form.scorer(parameters.mixtures(form, members, silent)) for form in parameters.forms
        ]
        like = [_conditions_like(each, parameters) for each in members]
        self.limits = Limits(
            np.stack([parameters.limits.misfit[:, each].max(axis=1) for each in like], axis=1),
            np.array([parameters.limits.discord[each].max() for each in like]),
        )

    def belief_from(self, beliefs: dict[Hypothesis, float]) -> Floats:
        """Beliefs in other hypotheses, moved to these; what has no place goes to the prior."""
        kept = np.array([beliefs.get(each, 0.0) for each in self.members])
        return np.asarray(kept + max(1 - kept.sum(), 0) * self.prior / self.prior.sum())


def around(leader: Hypothesis, parameters: Parameters, layout: Layout) -> tuple[Hypothesis, ...]:
    bases = [(), leader, *(leader[:i] + leader[i + 1 :] for i in range(len(leader)))]
    members = {*bases, *parameters.conditions}
    for base in bases:
        taken = {layout.fault_of[state] for state in base}
        free = [state for state in parameters.states if layout.fault_of[state] not in taken]
        if len(base) < MOST_COINCIDING:
            members |= {tuple(sorted((*base, state))) for state in free}
    return tuple(sorted(members))


def _cost(hypothesis: Hypothesis, parameters: Parameters) -> float:
    """What stands against a hypothesis that no held-out case has tested.

    A fault known by its effects alone must beat the small, slow errors of the baseline. A pair
    pays for sharing sensors, or a second fault would be named for each side effect of the first.
    """
    if hypothesis in parameters.seen:
        return 0.0
    departures = parameters.forms[0].departures
    prints = [footprint(departures[state]) for state in hypothesis if state in departures]
    overlap = sum(float(a @ b) ** 2 for a, b in combinations(prints, 2))
    unseen = any((state,) not in parameters.seen for state in hypothesis)
    return _UNSEEN_COST * unseen + _OVERLAP_COST * overlap


def _reliance(hypothesis: Hypothesis, parameters: Parameters) -> Floats:
    """[sensor], summing to 1: where the evidence for a single fault would come from."""
    departures, known = parameters.forms[parameters.richest[0]].departures, parameters.gauge.known
    single = len(hypothesis) == 1 and hypothesis[0] in departures
    weights = known * (footprint(departures[hypothesis[0]]) ** 2 + 1e-12 if single else 1.0)
    return np.asarray(weights / weights.sum())


def footprint(departure: Cells) -> Floats:
    """[sensor], of length 1: the root mean square of what a fault does."""
    squares = departure.shares @ (departure.means**2 + departure.covariances.diagonal(0, 1, 2))
    return np.asarray(np.sqrt(squares / squares.sum()))


def _conditions_like(hypothesis: Hypothesis, parameters: Parameters) -> list[int]:
    """A combination never labelled may misfit as much as health or any of its faults."""
    parts = [hypothesis] if hypothesis in parameters.seen else [(), *zip(hypothesis)]
    return [parameters.seen[part][0] for part in parts if part in parameters.seen]
