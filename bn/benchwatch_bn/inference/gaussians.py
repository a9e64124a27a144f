"""The likelihood of Gaussian readings for each state of their discrete parents, as flat loops."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchwatch_bn.arrays import Floats, Ints, kernel
from benchwatch_bn.inference.arithmetic import Scope
from benchwatch_bn.inference.elimination import MAX_CIRCUIT_SIZE, TooLargeError
from benchwatch_bn.inference.residuals import Residuals

_PRODUCT = np.dtype([("projection", "u4"), ("column", "u4"), ("weight", "f8")])
_SQUARE = np.dtype([("sum", "u4"), ("projection", "u4"), ("gain", "f8"), ("centre", "f8")])
_ENTRY = np.dtype([("sum", "u8"), ("precision", "f8"), ("constant", "f8")])


class Gaussians(NamedTuple):
    """Three passes, each sharing work between the states that do not affect it."""

    products: NDArray[Any]  # projection += weight·x[column]
    squares: NDArray[Any]  # sum += (gain·projection − centre)²
    entries: NDArray[Any]  # log-likelihood = constant − ½·precision·sum
    ends: Ints  # [table]: where its entries end
    projection_count: int
    sum_count: int


def flatten(parts: Sequence[Residuals]) -> tuple[list[Scope], Gaussians]:
    """One table for all the parts with the same discrete parents, and each table's scope."""
    if sum(part.weights.size + part.centre.size for part in parts) > MAX_CIRCUIT_SIZE:
        raise TooLargeError("the likelihood of the continuous nodes")
    tables: dict[tuple[Scope, tuple[int, ...], bytes], list[Residuals]] = {}
    for part in sorted(parts, key=lambda part: part.scope):
        key = (part.scope, part.precision.shape, part.precision.tobytes())
        tables.setdefault(key, []).append(part)
    products, squares, entries = ([np.zeros(0, kind)] for kind in (_PRODUCT, _SQUARE, _ENTRY))
    projection_count = sum_count = 0
    for table in tables.values():
        sums = _numbered(table[0].centre.shape[:-1], sum_count)
        sum_count += sums.size
        for part in table:
            rows = _numbered(part.weights.shape[:-1], projection_count)
            projection_count += rows.size
            products.append(_records(_PRODUCT, rows[..., None], part.columns, part.weights))
            squares.append(_records(_SQUARE, sums[..., None], rows, part.gain, part.centre))
        constant = sum(part.constant for part in table)
        entries.append(_records(_ENTRY, sums, table[0].precision, constant))
    ends = np.cumsum([len(table) for table in entries])[1:]
    join = np.concatenate
    gaussians = Gaussians(
        join(products), join(squares), join(entries), ends, projection_count, sum_count
    )
    return [key[0] for key in tables], gaussians


def _numbered(shape: tuple[int, ...], start: int) -> Ints:
    return start + np.arange(np.prod(shape, dtype=int)).reshape(shape)


def _records(kind: np.dtype[Any], *fields: Any) -> NDArray[Any]:
    records = np.empty(np.broadcast(*fields).shape, kind)
    for name, field in zip(kind.names or (), fields, strict=True):
        records[name] = field
    return records.ravel()


@kernel
def log_likelihoods(gaussians: Gaussians, cases: Floats) -> tuple[Floats, Floats]:
    """[case, entry], each table shifted to a maximum of 0, and [case], the sum of the shifts."""
    logs, shifts = np.empty((len(cases), len(gaussians.entries))), np.zeros(len(cases))
    for case in range(len(cases)):
        projections, sums = np.zeros(gaussians.projection_count), np.zeros(gaussians.sum_count)
        for product in gaussians.products:
            projections[product.projection] += product.weight * cases[case, product.column]
        for square in gaussians.squares:
            z = square.gain * projections[square.projection] - square.centre
            sums[square.sum] += z * z
        start = 0
        for end in gaussians.ends:
            shifts[case] += _table(gaussians.entries[start:end], sums, logs[case, start:end])
            start = end
    return logs, shifts


@kernel
def _table(entries: NDArray[Any], sums: Floats, logs: Floats) -> float:
    top = -1e300  # finite, so that a table of zeros stays one
    for i in range(len(entries)):
        logs[i] = entries[i].constant - 0.5 * entries[i].precision * sums[entries[i].sum]
        top = logs[i] if logs[i] > top else top
    for i in range(len(entries)):
        logs[i] -= top
    return top
