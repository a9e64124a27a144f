"""From a network's tables to a flat circuit, by variable elimination on a tape."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from benchwatch_bn.arrays import Floats, Ints, distinct_rows
from benchwatch_bn.graph import DiscreteNode, Graph
from benchwatch_bn.inference.arithmetic import UNIT, Factor, Scope, Tape
from benchwatch_bn.inference.circuit import Circuit
from benchwatch_bn.inference.contraction import ContractionTree


def compile_circuit(
    network: Graph, targets: Sequence[int], observed: Collection[int], scopes: Sequence[Scope]
) -> Circuit:
    """For P(targets | any of the `observed` discrete nodes, likelihoods on `scopes`)."""
    tape = Tape(network.sizes)
    lookups = _Lookups(tape)
    likelihoods = [tape.factor(scope, tape.reserve(tape.entries(scope))) for scope in scopes]
    inner = {*targets, *(v for scope in scopes for v in scope)}
    factors, indicators = _factors(network, inner, observed, lookups)
    root = int(_sum_out(tape, factors + likelihoods).slots)
    states = _joined(indicators[target].slots for target in targets)
    derivatives = tape.differentiate(root)[states]
    return _flatten(
        lookups,
        _joined(factor.slots for factor in likelihoods),
        np.stack([np.append(states, root), np.append(derivatives, UNIT.slots)], axis=1),
        [network.sizes[v] if v in observed else 0 for v in range(len(network.sizes))],
        [network.sizes[target] for target in targets],
    )


def ancestors(network: Graph, nodes: Iterable[int]) -> set[int]:
    """The nodes and all above them. The others sum to one, whatever the evidence."""
    found = set(nodes)
    for name in reversed(network.order):
        if network.index(name) in found:
            found.update(map(network.index, network[name].parents))
    return found


class _Lookups:
    """Slots whose value a discrete reading picks from a row. A missing reading gives 1."""

    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self.places = [np.zeros((0, 3), np.int64)]  # [slot, node, start of its row]
        self.rows = [np.zeros(0)]
        self._length = 0

    def factor(self, node: int, scope: Scope, table: Floats) -> Factor:
        rows, inverse = distinct_rows(table.reshape(-1, table.shape[-1]))
        rows = np.column_stack([np.ones(len(rows)), rows])
        slots = self.tape.reserve(len(rows))
        starts = self._length + rows.shape[1] * np.arange(len(rows))
        self.places.append(np.column_stack([slots, np.full(len(rows), node), starts]))
        self.rows.append(rows.ravel())
        self._length += rows.size
        return self.tape.factor(scope, slots[inverse])


def _factors(
    network: Graph, inner: set[int], observed: Collection[int], lookups: _Lookups
) -> tuple[list[Factor], dict[int, Factor]]:
    """The factors and, among them, the indicators of each `inner` or observed variable."""
    nodes = {v: network.nodes[v] for v in sorted(ancestors(network, {*inner, *observed}))}
    parents = {v: tuple(map(network.index, node.parents)) for v, node in nodes.items()}
    variables = inner.union(*parents.values())
    factors, indicators = [], {}
    for v, node in nodes.items():
        assert isinstance(node, DiscreteNode)
        if v not in variables:  # an observed leaf is only a likelihood on its parents
            factors.append(lookups.factor(v, parents[v], node.table))
            continue
        factors.append(lookups.tape.constant((*parents[v], v), node.table))
        if v in inner or v in observed:
            indicators[v] = lookups.factor(v, (v,), np.eye(len(node.states)))
    return [*factors, *indicators.values()], indicators


def _sum_out(tape: Tape, factors: list[Factor]) -> Factor:
    """The sum over all variables of the product of the factors."""
    tables = dict(enumerate([*factors, UNIT]))
    tree = ContractionTree(tape.sizes, [factor.scope for factor in tables.values()])
    for table, left, right, summed in tree.products():
        tables[table] = tape.contract(tables.pop(left), tables.pop(right), summed)
    return tables[tree.root]


def _flatten(
    lookups: _Lookups, likelihoods: Ints, outputs: Ints, sizes: list[int], target_sizes: list[int]
) -> Circuit:
    """Number the slots in use without gaps: constants, lookups, likelihoods, then sums."""
    tape = lookups.tape
    live = tape.prune(outputs)
    constants, values = map(np.concatenate, zip(*tape.constants, strict=True))
    places = np.concatenate(lookups.places)
    places = places[live[places[:, 0]]]
    inputs = np.concatenate([constants[live[constants]], places[:, 0], likelihoods])
    values = values[live[constants]]
    live[inputs] = False
    slots = np.concatenate([inputs, np.flatnonzero(live)])
    number = np.zeros(tape.slot_count, np.uint32)
    number[slots] = np.arange(len(slots))
    return Circuit(
        number[np.concatenate(tape.steps)],
        len(slots),
        values,
        places[:, 1:].astype(np.uint32),
        np.concatenate(lookups.rows),
        np.array(sizes, np.int64),
        number[outputs],
        np.array(target_sizes, np.int64),
    )


def _joined(arrays: Iterable[Ints]) -> Ints:
    return np.concatenate([np.zeros(0, np.int64), *(array.ravel() for array in arrays)])
