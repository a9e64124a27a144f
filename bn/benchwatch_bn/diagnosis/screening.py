"""Finding the odd stretch in steps that were taken for health with nobody's word for it."""

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.diagnosis.bench import BenchSpec, Cases
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.learner import DiagnosisLearner
from benchwatch_bn.errors import InputError
from benchwatch_bn.features.regression import block_starts

_BLOCK, _LEAST_BLOCKS = 16, 3
_ODD, _ADJOINING = 8.0, 3.0  # robust standard deviations of a block's departure
_LARGEST_SHARE = 0.35  # beyond this, nobody can tell which part is health


def odd_steps(spec: BenchSpec, cases: Cases) -> Ints:
    """[step]: the place of the sensor that is furthest off, or -1 where all fit the rest."""
    odd, learner = np.full(len(cases.runs), -1), DiagnosisLearner(spec)
    learner.learn(cases)
    try:
        departures = learner.departures()
    except InputError:
        return odd
    maps, memory, columns = departures.maps, departures.memory, Layout(spec).evidence
    healthy = memory[memory.healthy]
    # The maps are robust, so they follow a warm-up but not a fault that comes and goes.
    expected = maps.expect(healthy.history.astype(float)).values
    values = np.nan_to_num(maps.departures(columns.encode(healthy.readings), expected))
    firsts = block_starts(healthy.starts, _BLOCK)
    sizes = np.diff(firsts, append=len(values))
    scores = _scores(np.add.reduceat(values, firsts) / sizes[:, None], values, maps.floor)
    worst, blamed = scores.max(axis=1), np.full(len(firsts), -1)
    for blocks in np.split(np.arange(len(worst)), np.flatnonzero(np.diff(worst > _ADJOINING)) + 1):
        if (worst[blocks] > _ODD).sum() >= _LEAST_BLOCKS:
            own = slice(max(blocks[0] - 1, 0), blocks[-1] + 2)
            blamed[own] = columns.sensor[scores[blocks].sum(axis=0).argmax()]
    if (blamed >= 0).mean() < _LARGEST_SHARE:
        odd[healthy.serials] = np.repeat(blamed, sizes)
    return odd


def _scores(means: Floats, values: Floats, floor: Floats) -> Floats:
    """[block, sensor]. A shift that is small against the noise of single steps is not odd."""
    off, centred = (np.abs(each - np.median(each, axis=0)) for each in (means, values))
    spread = 1.5 * np.maximum(np.median(off, axis=0), 0.4 * np.median(centred, axis=0))
    return np.asarray(off / np.maximum(spread, floor))
