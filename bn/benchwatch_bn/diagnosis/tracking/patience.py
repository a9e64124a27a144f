"""A fault that shares sensors with another is named with care while those sensors still move.

Sensors lag at different speeds, so a fault that sets in or fades passes through the patterns of
its relatives. A fault's *level* is the root mean square of the departures in its own sensors.
"""

from typing import Self

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, kernel
from benchwatch_bn.diagnosis.baseline import moving_average
from benchwatch_bn.diagnosis.inputs import AVERAGE
from benchwatch_bn.diagnosis.layout import Layout, moved
from benchwatch_bn.diagnosis.scoring.parameters import Parameters, is_settled
from benchwatch_bn.diagnosis.tracking.hypotheses import footprint

_SUSPECTED = 0.8  # the most that a waiting fault gets: no alarm is raised, and none cleared
_RELATED = 0.25  # the cosine between two footprints
_RATE, _STEADY = 1 / 60, 0.8  # a steady level is within this ratio of its moving average
_NOISE = 0.5  # added to each level, so that noise is not taken for movement
_SLIGHT = 1.5 + _NOISE  # a steady level below this needs no proof: little of it can lag
_LARGEST_DEPARTURE = 30.0  # bounds the wait after a wild reading
_PROOF = 220.0  # a sum of squared log-odds: 4 steps at 0.9998, or 11 at 0.99
_STEADY_PROOF = 20.0  # the least that a steady step adds


class Patience:
    def __init__(self, layout: Layout, parameters: Parameters) -> None:
        self._layout, self._names = layout, [layout.keys[state][0] for state in layout.healthy]
        squares = np.zeros((len(self._names), len(layout.evidence)))
        for state, departure in parameters.forms[0].departures.items():
            squares[layout.fault_of[state]] += footprint(departure) ** 2
        self._shares = squares / squares.sum(axis=1, keepdims=True).clip(1e-9)
        cosines = np.sqrt(self._shares) @ np.sqrt(self._shares).T
        self._related = (cosines > _RELATED).sum(axis=1) > 1
        self._state = np.zeros((3, len(self._names)))  # the moving average's two rows; the proof

    def take_over(self, previous: Self) -> None:
        self._state = moved(previous._state, previous._names, self._names, 0)

    def apply(self, probabilities: Floats, layers: Floats, starts: Flags) -> Floats:
        """[step, state]; what a waiting fault has above `_SUSPECTED` goes to its health."""
        if not self._related.any():
            return probabilities
        healthy = self._layout.healthy
        present = (1 - probabilities[:, healthy]).clip(1e-9, 1 - 1e-9)
        levels = self._levels(layers)
        usual = moving_average(levels, starts, _RATE, self._state[:2])[0]
        waiting = _waiting(present, levels, usual, starts, self._state[2])
        kept = np.where(waiting & self._related, np.minimum(_SUSPECTED / present, 1), 1)
        probabilities = probabilities * kept[:, self._layout.fault_of]
        probabilities[:, healthy] += 1 - kept
        return probabilities

    def _levels(self, layers: Floats) -> Floats:
        """[step, fault]; NaN until the windows are full."""
        squares = np.minimum(np.abs(layers[AVERAGE]), _LARGEST_DEPARTURE) ** 2
        levels = np.sqrt(np.where(np.isnan(squares), 0, squares) @ self._shares.T) + _NOISE
        return np.where(is_settled(layers)[:, None], levels, np.nan)


@kernel
def _waiting(present: Floats, levels: Floats, usual: Floats, starts: Flags, proof: Floats) -> Flags:
    """No proof is gathered while the level fades. It is kept until the fault is unlikely."""
    waiting = np.empty(present.shape, np.bool_)
    for step in range(len(present)):
        for fault in range(len(proof)):
            chance, level, past = present[step, fault], levels[step, fault], usual[step, fault]
            steady = chance > _SUSPECTED and _STEADY * level < past
            if starts[step] or chance < 0.5 or (level < _STEADY * past and proof[fault] < _PROOF):
                proof[fault] = 0.0
            elif (steady and past < _SLIGHT) or (chance > _SUSPECTED and np.isnan(level)):
                proof[fault] = _PROOF
            else:
                proof[fault] += max(np.log(chance / (1 - chance)) ** 2, steady * _STEADY_PROOF)
            waiting[step, fault] = proof[fault] < _PROOF and not np.isnan(level)
    return waiting
