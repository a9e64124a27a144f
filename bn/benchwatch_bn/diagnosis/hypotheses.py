"""The combinations of faults that are weighed at a step, compiled.

All combinations would be too many. Those weighed are health, each single fault, each labelled
combination, and whatever is one fault away from the leading one. The leader climbs from there
to any number of coinciding faults, at a cost that grows with their number and not its square.
"""

import numpy as np

from benchwatch_bn.arrays import Floats
from benchwatch_bn.diagnosis.layout import Hypothesis, Layout
from benchwatch_bn.diagnosis.parameters import Parameters, prior_of

MOST_COINCIDING = 4


class Hypotheses:
    def __init__(self, parameters: Parameters, layout: Layout, members: tuple[Hypothesis, ...]):
        self.members = members
        self.states = layout.membership(members)
        self.prior = prior_of(len(members), len(parameters.states))
        self.scorers = [form.scorer(members, parameters.seen) for form in parameters.forms]
        self.limits = np.stack([_limits(parameters, each) for each in members], axis=1)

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


def _limits(parameters: Parameters, hypothesis: Hypothesis) -> Floats:
    """A combination never labelled may misfit as much as health or any of its faults."""
    parts = [hypothesis] if hypothesis in parameters.seen else [(), *zip(hypothesis)]
    known = [parameters.seen[part][0] for part in parts if part in parameters.seen]
    return np.asarray(parameters.limits[:, known].max(axis=1))
