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
from benchwatch_bn.diagnosis.scoring.cells import Cells, Scorer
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
        weight * _scores(step, form, [others, *rivals], parameters)[0]
        for form, weight in zip(parameters.forms, calibration.weights, strict=True)
    )
    by_case = np.asarray(likelihood).T
    return _shares(by_case[1 + by_case[1:, 0].argmax()] - by_case[0])


def for_unexplained(step: Step, parameters: Parameters) -> Floats:
    """Against the leading hypothesis: half the squared z-score, in the layer where it is worst."""
    forms = [parameters.forms[place] for place in parameters.richest]
    distances = [_scores(step, form, [step.leader], parameters)[1] for form in forms]
    return np.asarray(np.max([_shares(each[:, 0]) for each in distances], axis=0) / 2)


def _scores(
    step: Step, form: Form, hypotheses: Sequence[Hypothesis], parameters: Parameters
) -> Floats:
    """[(log-likelihood, distance), case, hypothesis].

    The cases are the whole step, then the step without each sensor, then each sensor alone.
    """
    values, mixtures = step.layers[form.layer], parameters.mixtures(form, hypotheses, step.silent)
    shown = np.vstack([step.columns.any(axis=0), ~step.columns])
    together = Scorer(mixtures, _GAUSSIAN).score(np.where(shown, values, np.nan))[:2]
    alone = np.stack([_alone(cells, values[0], step.columns) for cells in mixtures], axis=-1)
    return np.concatenate([together, alone], axis=1)


def _alone(cells: Cells, values: Floats, columns: Flags) -> Floats:
    """[(log-likelihood, distance), sensor], from each sensor's own block of the covariances."""
    columns = columns & ~np.isnan(values)
    own = np.argsort(~columns, axis=1)[:, : max(columns.sum(axis=1).max(), 1)]
    real = np.take_along_axis(columns, own, axis=1)
    blocks = cells.covariances[:, own[:, :, None], own[:, None]]
    blocks = np.where(real[:, :, None] & real[:, None], blocks, np.eye(own.shape[1]))
    deviations = np.where(real, values[own] - cells.means[:, own], 0)
    distances = np.vecdot(deviations, np.linalg.solve(blocks, deviations[..., None])[..., 0])
    densities = np.log(cells.shares)[:, None] - (np.linalg.slogdet(blocks)[1] + distances) / 2
    likeliest = densities.argmax(axis=0), np.arange(len(columns))
    return np.array([np.logaddexp.reduce(densities), distances[likeliest]])


def _shares(evidence: Floats) -> Floats:
    without, alone = np.split(evidence[1:], 2)
    return np.asarray((evidence[0] - without + alone) / 2)
