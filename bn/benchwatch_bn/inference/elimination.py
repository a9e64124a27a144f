"""The order in which variables are summed out, which sets the circuit's size."""

from collections.abc import Callable, Iterable, Sequence
from heapq import heapify, heappop, heappush
from math import inf, prod

from benchwatch_bn.errors import InputError

MAX_CIRCUIT_SIZE = 5_000_000
_HUB = 40  # a variable with more neighbours goes last; scoring it again and again would be slow

Neighbourhoods = dict[int, set[int]]  # each variable's neighbours, and itself
Cost = Callable[[Neighbourhoods, Sequence[int], int], tuple[float, float]]


class TooLargeError(InputError):
    """Exact inference would pass the size budget."""

    def __init__(self, what: str = "exact inference in this network") -> None:
        super().__init__(
            f"{what} needs more than the limit of {MAX_CIRCUIT_SIZE:,} table entries; "
            "name fewer nodes in targets= and observed=, or remove edges"
        )


def circuit_size(sizes: Sequence[int], families: Iterable[Iterable[int]]) -> int:
    """A quick estimate of the table entries that inference visits. Counting stops past the limit.

    `sizes` is each node's number of states, 0 for a Gaussian; a family is a node and its parents.

    >>> circuit_size([2, 3], [[0], [0, 1]])
    9
    """
    scopes = [[v for v in family if sizes[v]] for family in families]
    return _eliminate(sizes, scopes, _weight)[0]


def elimination_order(sizes: Sequence[int], scopes: Sequence[Sequence[int]]) -> list[int]:
    """The best of three greedy orders (least weight, fill and weighted fill)."""
    size, order = min(_eliminate(sizes, scopes, cost) for cost in (_weight, _fill, _weighted_fill))
    if size > MAX_CIRCUIT_SIZE:
        raise TooLargeError
    return order


def _eliminate(
    sizes: Sequence[int], scopes: Iterable[Sequence[int]], cost: Cost
) -> tuple[int, list[int]]:
    def score(v: int) -> tuple[float, float]:
        return cost(graph, sizes, v) if len(graph[v]) <= _HUB else (inf, len(graph[v]))

    graph: Neighbourhoods = {}
    for scope in scopes:
        for v in scope:
            graph.setdefault(v, set()).update(scope)
    scores = {v: score(v) for v in graph}
    queue = [(value, v) for v, value in scores.items()]
    heapify(queue)
    total, order = 0, []
    while graph and total <= MAX_CIRCUIT_SIZE:
        value, v = heappop(queue)
        if v not in graph or value != scores[v]:
            continue
        total += prod(sizes[u] for u in graph[v])
        order.append(v)
        for u in _remove(graph, v, far=cost is not _weight):
            scores[u] = score(u)
            heappush(queue, (scores[u], u))
    return total, order


def _remove(graph: Neighbourhoods, v: int, far: bool) -> set[int]:
    """Join the variable's neighbours. Returns them and, if `far`, those that see a new edge."""
    clique = graph.pop(v) - {v}
    touched = set(clique)
    for u in clique:
        graph[u].discard(v)
        if not clique <= graph[u]:
            graph[u] |= clique
            if far and len(graph[u]) <= _HUB:
                touched |= graph[u]
    return touched


def _weight(graph: Neighbourhoods, sizes: Sequence[int], v: int) -> tuple[float, float]:
    return prod(sizes[u] for u in graph[v]), 0


def _fill(graph: Neighbourhoods, sizes: Sequence[int], v: int) -> tuple[float, float]:
    return sum(len(graph[v] - graph[u]) for u in graph[v]), _weight(graph, sizes, v)[0]


def _weighted_fill(graph: Neighbourhoods, sizes: Sequence[int], v: int) -> tuple[float, float]:
    fill = sum(sizes[u] * sizes[w] for u in graph[v] for w in graph[v] - graph[u])
    return fill, _weight(graph, sizes, v)[0]
