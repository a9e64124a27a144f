"""Weight of evidence: the mean of what a sensor says alone and what it adds to the others.

Alone, it would miss a fault that lies in the residual between two sensors. Added last, it would
miss a reading that another sensor repeats. Tails are Gaussian here: the hidden noise scale
would pass one sensor's evidence on to all the rest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.layout import Hypothesis, Layout
from benchwatch_bn.diagnosis.scoring.cells import Scorer, Scores
from benchwatch_bn.diagnosis.scoring.forms import Form
from benchwatch_bn.diagnosis.scoring.parameters import Parameters, is_settled

_GAUSSIAN = 1e6  # degrees of freedom


class Step(NamedTuple):
    layers: Floats  # [layer, 1, column]
    columns: Flags  # [sensor, column]
    leader: Hypothesis
    silent: tuple[int, ...]


def for_fault(step: Step, fault: int, parameters: Parameters, layout: Layout) -> Floats:
    """Against the leading hypothesis without the fault."""
    others = tuple(state for state in step.leader if layout.fault_of[state] != fault)
    states = [state for state in parameters.states if layout.fault_of[state] == fault]
    rivals = [tuple(sorted((*others, state))) for state in states]
    rivals = [step.leader] if step.leader in rivals else rivals or [others]
    calibration = parameters.settled if is_settled(step.layers)[0] else parameters.settling
    likelihood = sum(
        weight * _scores(step, form, [others, *rivals], parameters).log_likelihood
        for form, weight in zip(parameters.forms, calibration.weights, strict=True)
    )
    by_case = np.asarray(likelihood).T
    return _shares(by_case[1 + by_case[1:, 0].argmax()] - by_case[0])


def for_unexplained(step: Step, parameters: Parameters) -> Floats:
    """Against the leading hypothesis: half the squared z-score, in the layer where it is worst."""
    forms = [parameters.forms[place] for place in parameters.richest]
    distances = [_scores(step, form, [step.leader], parameters).distance for form in forms]
    return np.asarray(np.max([_shares(each[:, 0]) for each in distances], axis=0) / 2)


def _scores(
    step: Step, form: Form, hypotheses: Sequence[Hypothesis], parameters: Parameters
) -> Scores:
    """Of the whole step, then without each sensor, then of each sensor alone."""
    shown = np.vstack([step.columns.any(axis=0), ~step.columns, step.columns])
    scorer = Scorer(parameters.mixtures(form, hypotheses, step.silent), _GAUSSIAN)
    return scorer.score(np.where(shown, step.layers[form.layer], np.nan))


def _shares(evidence: Floats) -> Floats:
    without, alone = np.split(evidence[1:], 2)
    return np.asarray((evidence[0] - without + alone) / 2)
