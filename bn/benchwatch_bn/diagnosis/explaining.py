"""Weight of evidence: what a verdict loses when each sensor in turn is integrated out."""

from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Floats
from benchwatch_bn.diagnosis.layout import Hypothesis, Layout
from benchwatch_bn.diagnosis.parameters import Parameters, is_settled


class Step(NamedTuple):
    layers: Floats  # [layer, case, sensor]; the first case whole, then without each sensor
    leader: Hypothesis
    silent: tuple[int, ...]


def for_fault(step: Step, fault: int, parameters: Parameters, layout: Layout) -> Floats:
    """Against the leading hypothesis without the fault."""
    others = tuple(state for state in step.leader if layout.fault_of[state] != fault)
    states = [state for state in parameters.states if layout.fault_of[state] == fault]
    rivals = [tuple(sorted((*others, state))) for state in states]
    rivals = [step.leader] if step.leader in rivals else rivals or [others]
    calibration = parameters.settled if is_settled(step.layers)[0] else parameters.settling
    log_odds = np.zeros((step.layers.shape[1], len(rivals)))
    for form, weight in zip(parameters.forms, calibration.weights, strict=True):
        scorer = parameters.scorer(form, [others, *rivals], step.silent)
        likelihood = scorer.score(step.layers[form.layer]).log_likelihood
        log_odds += weight * (likelihood[:, 1:] - likelihood[:, :1])
    return np.asarray(log_odds[0].max() - log_odds[1:, log_odds[0].argmax()])


def for_unexplained(step: Step, parameters: Parameters) -> Floats:
    """Against the leading hypothesis: half the squared z-score, in the layer that is worst."""
    forms = [parameters.forms[judge] for judge in parameters.judges]
    scorers = [parameters.scorer(form, [step.leader], step.silent) for form in forms]
    distances = np.hstack(
        [s.score(step.layers[f.layer]).distance for s, f in zip(scorers, forms, strict=True)]
    )
    return np.asarray((distances[0] - distances[1:]).max(axis=1) / 2)
