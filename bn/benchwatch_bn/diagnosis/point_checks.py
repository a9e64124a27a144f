"""An operating point is not above suspicion. Only a command or the weather may take any value.

One that changes slowly and follows the others, as coolant does, is a state of the engine. It is
off when it goes well beyond the range that health showed.
"""

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.features.basis import Basis, unknown
from benchwatch_bn.features.regression import moments_of, regress

_SLOW = 0.15  # its mean distance from its own average over ten steps, in standard deviations
_FOLLOWS = 15.0  # nats of evidence that the other points explain it
_LEFT_OVER = 0.3  # of its variance, at most
_MARGIN = 0.17  # of its largest healthy value, or of its range


def engine_states(basis: Basis, history: Floats, runs: Ints) -> Flags:
    """[point], from healthy steps."""
    lags, reads = basis.scaled(history), basis.reads
    spread = lags[:, 0].std(axis=0)
    states = np.abs(lags[:, 0] - lags[:, 3]).mean(axis=0) < _SLOW * spread
    for point in np.flatnonzero(states):
        others, values = ~reads[:, point], lags[:, 0, point] / spread[point]
        table = np.column_stack([basis.functions(history)[:, others], values])
        moments = moments_of(table, runs, 0 * runs, 1, np.ones(len(runs)))
        regression = regress(moments, np.r_[-1, basis.groups[others][1:]], others.sum(), 0.01)
        gain = regression.evidence(others[others]) - regression.evidence(~reads[others].any(axis=1))
        left = values - table[:, :-1] @ regression.solve(others[others])
        states[point] = gain > _FOLLOWS and left.var() < _LEFT_OVER
    return np.asarray(states)


def excess(basis: Basis, history: Floats, states: Flags) -> tuple[Floats, Floats]:
    """[step, point]: the belief that it is off, and how far it is beyond the range seen.

    A run may begin colder than any before it, so a low value counts only after a usual one.
    """
    low, high = (basis.centre + basis.scale * end[0] for end in (basis.low, basis.high))
    now, formerly = history[:, 2], history[:, 6]
    beyond = np.where(now > high, now - high, (now - low).clip(max=0) * (formerly > low))
    beyond = np.where(states & ~unknown(history), beyond, 0)
    margin = _MARGIN * np.maximum(np.maximum(np.abs(low), np.abs(high)), high - low) + 1e-30
    return (1 + np.tanh(12 * (np.abs(beyond) / margin - 1))) / 2, beyond
