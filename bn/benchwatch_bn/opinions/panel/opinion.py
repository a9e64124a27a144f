"""One trained member of the panel, and how its word moves the network's probabilities."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.patterns.calibration import carry
from benchwatch_bn.opinions.predictors import Predictor

if TYPE_CHECKING:
    from benchwatch_bn.diagnosis.held_out import HeldOut
    from benchwatch_bn.diagnosis.verdicts import Verdicts

_MARGIN = 0.25  # of a column's range in training; further out an opinion would be guessing
_LEAST_SCOPE = _MOST_UNEXPLAINED = 0.5


class Filter(NamedTuple):
    """The opinion's temperature, and the network's way of carrying belief through time."""

    temperature: float = 1.0
    switching: float = 1.0
    persistence: float = 0.0

    def run(self, scores: Floats, starts: Flags, belief: Floats) -> Floats:
        """[step, condition]; NaN where the scores are, which leaves the belief to fade."""
        absent = np.isnan(scores[:, :1])
        evidence = np.ascontiguousarray(np.where(absent, 0, scores / self.temperature))
        rates = np.where(starts, 1, self.switching), np.full(len(starts), self.persistence)
        beliefs = carry(evidence, *rates, np.full(len(belief), 1 / len(belief)), belief)[0]
        belief[:] = beliefs[-1] if len(beliefs) else belief
        return np.where(absent, np.nan, beliefs)


@dataclass(frozen=True, eq=False)
class Opinion:
    columns: Ints  # of the features; the predictor reads all of them
    bounds: Floats  # [(low, high), column], in training
    predictor: Predictor
    filter: Filter

    def scores(self, x: Floats) -> Floats:
        """[step, condition]; NaN where a column is missing or far from anything in training."""
        low, high = self.bounds
        known = np.abs(2 * x - low - high) <= (1 + 2 * _MARGIN) * (high - low)
        scores = self.predictor.scores(np.where(known, x, low))
        return np.where(known.all(axis=1, keepdims=True), scores, np.nan)


def amend(verdicts: "Verdicts | HeldOut", beliefs: Floats, membership: Floats) -> Floats:
    """Each opinion as probabilities of the fault states, [opinion, step, state].

    An opinion knows only the conditions (combinations of states) that it was trained on, so it
    shares out only the probability that the network gives to those. Any other state, or faults
    never seen together, keep the network's. When those are the likelier, it abstains (NaN). So it
    does when the network cannot explain the step, since a classifier cannot say "none of these".
    """
    network = verdicts.probabilities
    joint = np.exp(np.log(np.maximum(network, 1e-300)) @ membership.T)
    scope = joint.sum(axis=1)
    beyond = (
        (scope < _LEAST_SCOPE) | (verdicts.unexplained >= _MOST_UNEXPLAINED) | verdicts.unfamiliar
    )
    amended = network + (np.where(beyond, np.nan, scope)[:, None] * beliefs - joint) @ membership
    return np.asarray(amended.clip(0, 1))


def average(network: Floats, opinions: Floats, weights: Floats) -> Floats:
    """The weighted mean. The network has what is left of 1, and the weight of any abstainer."""
    shifts = np.where(np.isnan(opinions), 0, opinions - network)
    return np.asarray((network + np.einsum("o,ons->ns", weights, shifts)).clip(0, 1))
