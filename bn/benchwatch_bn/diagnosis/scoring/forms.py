"""The learned network's edges, fitted to one layer of inputs in one of three ways.

shared  a fault shifts the means
own     a fault also changes the weights and the noise
modes   health and each fault have hidden modes, each with its own parameters and room to wander
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.diagnosis.layout import Hypothesis
from benchwatch_bn.diagnosis.scoring.cells import Cells, Scorer, Scores, mix
from benchwatch_bn.diagnosis.scoring.moments import Groups, relative_spectrum

SHARED, OWN, MODES = "shared", "own", "modes"
WELL_KNOWN = 0.9  # the trust in a condition that has been labelled three times

_HEAVY_TAILS, _LIGHT_TAILS = 8.0, 100.0  # degrees of freedom
_CASES_FOR_CORRELATIONS = 5  # per sensor
_TRUSTED_NATS = 4.0
_STRAY = 2.0  # the squared distance per sensor at which evidence is halved


@dataclass(frozen=True)
class Form:
    layer: int
    kind: str
    plain: bool  # a linear discriminant between well-known faults, which extrapolates best
    seen: list[Cells | None]  # by condition; the first is health
    departures: dict[int, Cells]  # by state

    def mixtures(
        self, hypotheses: Sequence[Hypothesis], conditions: Mapping[Hypothesis, tuple[int, float]]
    ) -> list[Cells]:
        """`conditions` gives a labelled hypothesis's index, and how far its cases tell all."""
        return [self._mixture(each, *conditions.get(each, (-1, 0))) for each in hypotheses]

    def scorer(self, mixtures: Sequence[Cells]) -> Scorer:
        return Scorer(mixtures, _LIGHT_TAILS if self.plain else _HEAVY_TAILS)

    def evidence(self, scores: Scores) -> Floats:
        """Each hypothesis's lag behind the best, compressed: no model is right in its far tails.

        Far from all its cases, a form with several covariances merely names the widest.
        """
        lag = scores.log_likelihood.max(axis=1, keepdims=True) - scores.log_likelihood
        evidence = -_TRUSTED_NATS * np.log1p(lag / _TRUSTED_NATS)
        stray = scores.distance.min(axis=1, keepdims=True) / (self.health.means.shape[1] + 10)
        return np.asarray(evidence / (1 + (self.kind != SHARED) * (stray / _STRAY) ** 2))

    @property
    def health(self) -> Cells:
        assert self.seen[0] is not None
        return self.seen[0]

    def _mixture(self, hypothesis: Hypothesis, condition: int, trust: float) -> Cells:
        """What was seen, mixed with health plus the departures: other modes, sizes and pairs."""
        departures = [self.departures[state] for state in hypothesis if state in self.departures]
        composed = reduce(add, departures, self.health)
        seen = self.seen[condition] if condition > 0 else None
        if seen is not None and self.plain and trust > WELL_KNOWN:
            return seen
        return composed if seen is None else mix([seen, composed], [trust, 1 - trust])


def fit_cells(
    groups: Groups, held_out: int | None, conditions: int, kind: str, links: Floats, noise: Floats
) -> list[Cells | None]:
    """Each condition's mixture; None for one without cases."""
    condition, count, mean, scatter = groups.without(held_out)
    shared = kind == SHARED
    pooled = np.ones(len(count), bool) if shared else condition == 0
    covariance = scatter[pooled].sum(axis=0, keepdims=True) / count[pooled].sum()
    cases = count[pooled].sum(keepdims=True)
    if not shared:
        prior = len(noise)  # cases' worth of health's covariance
        cases = count + prior
        covariance = (scatter + prior * covariance) / cases[:, None, None]
    plain = covariance + np.diag(noise**2)
    covariance = through_network(plain, links, cases)
    if shared:  # all cases together can afford the small correlations that no edge holds
        covariance += (plain - covariance) * cases / (cases + _CASES_FOR_CORRELATIONS * len(noise))
    covariance = np.broadcast_to(covariance, scatter.shape)
    if kind == MODES:
        covariance = covariance + groups.wander(held_out)
    return [
        Cells(count[own] / count[own].sum(), mean[own], covariance[own]) if own.any() else None
        for own in condition == np.arange(conditions)[:, None]
    ]


def through_network(covariances: Floats, links: Floats, cases: Floats) -> Floats:
    """The covariances that the network implies, once each sensor is regressed on its parents."""
    size, degrees = len(links), links.sum(axis=1)
    covariances = covariances * (1 + 1e-9 * np.eye(size))
    parents: Ints = np.argsort(-links, axis=1, kind="stable")[:, : max(int(degrees.max()), 1)]
    children = np.arange(size)[:, None]
    real = links[children, parents]
    among = covariances[:, parents[:, :, None], parents[:, None]] * real[:, :, None] * real[:, None]
    padding = (1 - real)[:, None] * np.eye(parents.shape[1])
    towards = covariances[:, children, parents] * real
    weights = np.linalg.solve(among + padding, towards[..., None])[..., 0]
    noise = covariances.diagonal(0, 1, 2) - (weights * towards).sum(axis=2)
    noise *= (cases[:, None] + degrees) / np.maximum(cases[:, None] - degrees, 1)
    structure = np.tile(np.eye(size), (len(covariances), 1, 1))
    structure[:, children, parents] -= weights
    spread = np.linalg.inv(structure)
    return np.asarray((spread * noise[:, None]) @ spread.mT)


def added_noise(faulty: Cells, healthy: Cells) -> Floats:
    """The covariance that a fault adds to health's. Coinciding faults each add theirs."""
    wider, base = (np.tensordot(c.shares, c.covariances, 1) for c in (faulty, healthy))
    ratios, directions = relative_spectrum(wider, base)
    return np.asarray((directions * (ratios - 1).clip(0)) @ directions.T)
