"""Missing readings in training cases, drawn by chained regressions."""

import numpy as np

from benchwatch_bn.arrays import Floats

_SWEEPS = 3


def filled(values: Floats, states: Floats, random: np.random.Generator) -> Floats:
    """Each gap drawn given the other sensors and the [case, state] indicators.

    Under a fault that a sensor has never seen, the sensor so follows the others as in health.
    """
    missing = np.isnan(values)
    if not missing.any():
        return values
    table = np.column_stack([np.nan_to_num(values), states, np.ones(len(values))])
    gram = table.T @ table
    for column in np.tile(np.flatnonzero(missing.any(axis=0)), _SWEEPS):
        gaps, others = missing[:, column], np.arange(table.shape[1]) != column
        before = table[gaps]
        seen = gram - before.T @ before
        inputs = seen[np.ix_(others, others)]
        ridge = np.diag(1e-6 * np.abs(inputs.diagonal()) + 1e-6)
        weights = np.linalg.solve(inputs + ridge, seen[others, column])
        squares = max(seen[column, column] - weights @ seen[others, column], 0)
        noise = np.sqrt(squares / max((~gaps).sum() - len(weights), 1))
        table[gaps, column] = random.normal(before[:, others] @ weights, noise)
        gram = seen + table[gaps].T @ table[gaps]
    return table[:, : values.shape[1]]
