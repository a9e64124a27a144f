"""An operating point is not above suspicion. Only a command or the weather may take any value.

One that changes slowly and follows the others, as coolant does, is a state of the engine. It is
off when it goes well beyond the range that health showed.
"""

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.features.basis import Basis, unknown
from benchwatch_bn.features.history import SILENCE
from benchwatch_bn.features.regression import moments_of, regress

COMMAND, WEATHER, STATE = range(3)
_SLOW = 0.4  # how far it ever gets from its own average over ten steps, scaled
_FOLLOWS = 15.0  # nats of evidence that the commands explain it
_WARM_UP = 0.5  # a rise within a run, as a share of its largest value
_MARGIN = 0.17  # of its largest healthy value, or of its range


def kinds_of(basis: Basis, history: Floats, runs: Ints) -> Ints:
    """[point], from healthy steps. Until a warm-up shows otherwise, a slow point may be weather."""
    lags, reads = basis.scaled(history), basis.reads
    now, firsts = lags[:, 0], np.flatnonzero(np.diff(runs, prepend=runs[0] - 1))
    slow = np.quantile(np.abs(now - lags[:, 3]), 0.995, axis=0) < _SLOW
    rises = (np.maximum.reduceat(now, firsts) - now[firsts]).max(axis=0)
    kinds, commanded = np.where(slow, WEATHER, COMMAND), np.asarray(~reads[:, slow].any(axis=1))
    for point in np.flatnonzero(slow & (rises > _WARM_UP * _sizes(basis) / basis.scale)):
        table = np.column_stack([basis.functions(history)[:, commanded], now[:, point]])
        moments, every = (
            moments_of(table, runs),
            commanded[commanded],
        )
        regression = regress(moments, np.r_[-1, basis.groups[commanded][1:]], len(every), 0.01)
        gain = regression.evidence(every) - regression.evidence(reads[commanded].sum(axis=1) == 0)
        kinds[point] = STATE if gain > _FOLLOWS else WEATHER
    return kinds


def excess(basis: Basis, history: Floats, kinds: Ints) -> tuple[Floats, Floats]:
    """[step, point]: the belief that it is off, and how far it is beyond the range seen.

    Weather may be anything, and a run may begin colder than any before it. So those count only
    as far as they have also left their own average over the last 1,000 steps.
    """
    now, (low, high) = history[:, 2], basis.range
    beyond = np.where((kinds == COMMAND) | unknown(history), 0, now - now.clip(low, high))
    sudden = np.nan_to_num(np.sign(beyond) * (now - history[:, SILENCE - 1]))
    far = np.where(
        (kinds == STATE) & (beyond > 0), beyond, np.minimum(np.abs(beyond), 0.9 * sudden)
    )
    return (1 + np.tanh(12 * (far / (_MARGIN * _sizes(basis)) - 1))) / 2, beyond


def _sizes(basis: Basis) -> Floats:
    low, high = basis.range
    return np.asarray(np.maximum(np.maximum(np.abs(low), np.abs(high)), high - low) + 1e-30)
