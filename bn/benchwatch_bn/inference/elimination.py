"""The order in which variables are summed out, which sets the circuit's size."""

from collections.abc import Iterable, Iterator, Sequence
from math import prod

MAX_CIRCUIT_SIZE = 20_000_000


def circuit_size(sizes: Sequence[int], families: Iterable[Iterable[int]]) -> int:
    """The table entries that one pass of exact inference visits, without compiling anything.

    `sizes` is each node's number of states, 0 for a Gaussian; a family is a node and its parents.
    """
    scopes = [[v for v in family if sizes[v]] for family in families]
    return sum(size for _, size in _eliminate(sizes, scopes))


def _eliminate(sizes: Sequence[int], scopes: Iterable[Sequence[int]]) -> Iterator[tuple[int, int]]:
    neighbours: dict[int, set[int]] = {}
    for scope in scopes:
        for v in scope:
            neighbours.setdefault(v, set()).update(scope)
    weight = {v: prod(sizes[u] for u in near) for v, near in neighbours.items()}
    while weight:
        v = min(weight, key=weight.__getitem__)
        yield v, weight.pop(v)
        clique = neighbours.pop(v) - {v}
        for u in clique:
            neighbours[u] = (neighbours[u] | clique) - {v}
            weight[u] = prod(sizes[w] for w in neighbours[u])
