"""The network, fitted to each labelled condition in one layer of the departures, in two ways.

shared  a fault shifts the means
modes   health and each fault have hidden modes, each with its own means, weights and noise,
        and with room to wander
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.layout import Hypothesis
from benchwatch_bn.diagnosis.patterns.calibration import Calibration
from benchwatch_bn.diagnosis.patterns.cells import Cells, Scorer
from benchwatch_bn.diagnosis.patterns.moments import Groups
from benchwatch_bn.features.windows import AVERAGE, READING, SPREAD, Inputs

_HEAVY_TAILS, _LIGHT_TAILS = 8.0, 100.0  # degrees of freedom
_TRUSTED_NATS = 4.0
_STRAY = 2.0  # the squared distance per sensor at which evidence is halved


@dataclass(frozen=True)
class Form:
    """A cell is one mode of one condition: a linear Gaussian network."""

    layer: int
    shared: bool
    conditions: Ints  # [cell]
    cases: Floats  # [cell]
    intercepts: Floats  # [cell, sensor]
    noise: Floats  # [cell, sensor]; variances
    weights: Floats  # [cell, edge]
    edges: Ints  # [(child, parent), edge]

    def scorer(self, conditions: int) -> Scorer:
        """A condition without cases is scored as health."""
        structure = np.tile(np.eye(self.noise.shape[1]), (len(self.cases), 1, 1))
        structure[:, *self.edges] -= self.weights
        cells = Cells(self.cases, structure, self.intercepts, self.noise)
        owners = [each if each in self.conditions else 0 for each in range(conditions)]
        members = [np.flatnonzero(self.conditions == each) for each in owners]
        return Scorer(cells, members, _LIGHT_TAILS if self.shared else _HEAVY_TAILS)

    def evidence(self, scorer: Scorer, values: Floats) -> Floats:
        """[(evidence, misfit), step, condition].

        Evidence is the lag behind the best, compressed: no model is right in its far tails.
        Far from all its cases, a form with several covariances merely names the widest.
        """
        likelihood, distance = scorer.score(values)
        lag = likelihood.max(axis=1, keepdims=True) - likelihood
        evidence = -_TRUSTED_NATS * np.log1p(lag / _TRUSTED_NATS)
        stray = distance.min(axis=1, keepdims=True) / (values.shape[1] + 10)
        # A missing sensor counts as a typical one, so that the few left are not judged harshly.
        misfit = np.log(
            (distance + 1 + np.isnan(values).sum(axis=1)[:, None]) / (values.shape[1] + 1)
        )
        return np.array([evidence / (1 + (not self.shared) * (stray / _STRAY) ** 2), misfit])


@dataclass(frozen=True)
class Patterns:
    conditions: list[Hypothesis]  # health first
    calm: Floats  # [sensor]; a spread too small to tell from none
    forms: list[Form]
    limits: Floats  # [form, condition]; of the misfit
    settled: Calibration
    settling: Calibration  # for steps whose windows have not filled


def layers_of(inputs: Inputs, departures: Floats, starts: Flags, calm: Floats) -> Floats:
    """[layer, step, sensor]. The spread is logged, which makes it nearly Gaussian."""
    layers = inputs.derive(departures, starts).swapaxes(0, 1)
    layers[SPREAD] = np.log(layers[SPREAD] / calm + 1)
    return layers


def is_settled(layers: Floats) -> Flags:
    """[step]: whether most of the sensors present have their derived inputs."""
    present = (~np.isnan(layers[: AVERAGE + 1])).sum(axis=2)
    return np.asarray(2 * present[AVERAGE] > present[READING])


def prior_of(conditions: int) -> Floats:
    """What a switch leads to: health, which is first, as often as all faults together."""
    return np.append(0.5, np.full(conditions - 1, 0.5 / (conditions - 1)))


def fit_form(
    groups: Groups,
    held_out: int | None,
    layer: int,
    shared: bool,
    links: Floats,
    reach: Flags,
    least: Floats,
) -> Form:
    """`reach` marks the sensors that a fault's edge leads to. The others are alike in all."""
    condition, count, mean, scatter = groups.without(held_out)
    pooled = np.ones(len(count), bool) if shared else condition == 0
    covariance = scatter[pooled].sum(axis=0, keepdims=True) / count[pooled].sum()
    cases = count[pooled].sum(keepdims=True)
    if not shared:
        prior = len(least)  # cases' worth of health's covariance
        cases = count + prior
        covariance = (scatter + prior * covariance) / cases[:, None, None] + groups.wander(held_out)
    weights, noise = regressions(covariance + np.diag(least**2), links, cases)
    weights, noise = (
        np.broadcast_to(a, (len(count), *a.shape[1:])).copy() for a in (weights, noise)
    )
    intercepts = mean - np.vecdot(weights, mean[:, None])

    centre = np.average(mean, axis=0, weights=count)
    between = ((mean - centre).T * count) @ (mean - centre)
    overall = (scatter.sum(axis=0) + between) / count.sum() + np.diag(least**2)
    usual_weights, usual_noise = regressions(overall[None], links, count.sum(keepdims=True))
    still = ~reach
    weights[:, still], noise[:, still] = usual_weights[0, still], usual_noise[0, still]
    intercepts[:, still] = (centre - usual_weights[0] @ centre)[still]
    edges = np.array(np.nonzero(links))
    return Form(layer, shared, condition, count, intercepts, noise, weights[:, *edges], edges)


def regressions(covariances: Floats, links: Floats, cases: Floats) -> Sequence[Floats]:
    """Each sensor on its parents: weights [cell, child, parent], and noise [cell, child]."""
    size, degrees = len(links), links.sum(axis=1)
    covariances = covariances * (1 + 1e-9 * np.eye(size))
    parents: Ints = np.argsort(-links, axis=1, kind="stable")[:, : max(int(degrees.max()), 1)]
    children = np.arange(size)[:, None]
    real = links[children, parents]
    among = covariances[:, parents[:, :, None], parents[:, None]] * real[:, :, None] * real[:, None]
    padding = (1 - real)[:, None] * np.eye(parents.shape[1])
    towards = covariances[:, children, parents] * real
    solved = np.linalg.solve(among + padding, towards[..., None])[..., 0]
    noise = covariances.diagonal(0, 1, 2) - (solved * towards).sum(axis=2)
    noise *= (cases[:, None] + degrees) / np.maximum(cases[:, None] - degrees, 1)
    weights = np.zeros(covariances.shape)
    weights[:, children, parents] = solved
    return weights, noise
