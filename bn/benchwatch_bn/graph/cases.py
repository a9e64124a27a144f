"""Checking cases, with messages that name the faulty node."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from benchwatch_bn.arrays import Floats
from benchwatch_bn.errors import InputError
from benchwatch_bn.graph.graph import Graph

MAX_VALUE = 1e100  # its square must be finite


def as_cases(network: Graph, cases: ArrayLike) -> Floats:
    """The cases as a float array [n, node] that a kernel can take."""
    width = len(network.names)
    columns = getattr(cases, "columns", None)
    if columns is not None and tuple(columns) != network.names:
        raise InputError("the columns of a data frame must be network.names, in that order")
    try:
        rows = np.ma.filled(np.asanyarray(cases, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"cases must be numbers, with states as indices: {error}") from None
    if rows.ndim != 2 or rows.shape[1] != width:
        raise InputError(f"cases must have the shape [n, {width}], not {list(rows.shape)}")
    return np.require(rows, requirements=["C", "A", "W", "E"])


def check_values(network: Graph, cases: Floats, nodes: Iterable[int]) -> None:
    """Raise unless each of these nodes' values is missing, a state's index or a finite number."""
    columns = np.fromiter(nodes, np.int64)
    values, sizes = cases[:, columns], np.array(network.sizes, np.int64)[columns]
    not_a_state = (values < 0) | (values >= sizes) | (values > np.floor(values))
    if (bad := np.where(sizes > 0, not_a_state, abs(values) > MAX_VALUE)).any():
        case, column = np.argwhere(bad)[0]
        size, name = sizes[column], network.names[columns[column]]
        expected = f"a state's index, 0 to {size - 1}" if size else f"within ±{MAX_VALUE}"
        raise InputError(f"case {case}: {name!r} is {values[case, column]}, not {expected}")
