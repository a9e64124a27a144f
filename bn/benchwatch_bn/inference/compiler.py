"""From a network's tables to a flat circuit, by variable elimination on a tape."""

from collections.abc import Collection, Iterable, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Floats, Ints, distinct_rows
from benchwatch_bn.graph import DiscreteNode, Graph
from benchwatch_bn.inference.arithmetic import ONE, Factor, Scope, Tape
from benchwatch_bn.inference.circuit import LANES, Circuit
from benchwatch_bn.inference.contraction import (
    CONSTANT,
    INPUT,
    MAX_ROTATIONS,
    TARGET,
    ContractionTree,
)

LANES_COST = 2.5  # of a term in all lanes, against one in a single lane


class _Table(NamedTuple):
    scope: Scope
    values: Floats  # [*scope], or [*scope, reading] if it has a node
    node: int | None = None  # whose reading picks the values


def compile_circuit(
    network: Graph,
    targets: Sequence[int],
    observed: Collection[int],
    scopes: Sequence[Scope],
    spreads: bool = False,
) -> Circuit:
    """For P(targets | any of the `observed` discrete nodes, likelihoods on `scopes`).

    If it `spreads`, and that saves time, the lanes share one case. It then takes no likelihoods.
    """
    tables = _tables(network, {*targets, *(v for scope in scopes for v in scope)}, observed)
    kinds = [CONSTANT if t.node is None else TARGET if t.node in targets else INPUT for t in tables]
    tree = ContractionTree.greedy(
        network.sizes,
        [*(table.scope for table in tables), *scopes, ()],
        [*kinds, *[INPUT] * len(scopes), CONSTANT],
    )
    spread: list[int] = []
    if spreads:
        tree.anneal(MAX_ROTATIONS // 2)
        spread = tree.spread(LANES, LANES_COST)
    tree.anneal()
    tree.check_size()

    inputs = _Inputs(network.sizes, spread)
    tape, factors = inputs.tape, list(map(inputs.factor, tables))
    indicators = {table.node: factor for table, factor in zip(tables, factors, strict=True)}
    likelihoods = [tape.factor(scope, tape.reserve(tape.entries(scope))) for scope in scopes]
    waiting = dict(enumerate([*factors, *likelihoods, inputs.lanes_in_use()]))
    for table, left, right, summed in tree.products():
        waiting[table] = tape.contract(waiting.pop(left), waiting.pop(right), summed)
    root = int(waiting[tree.root].slots)
    derivatives = tape.differentiate(root)
    outputs = []
    for target in targets:
        if target in spread:
            outputs += [(slot, root) for slot in inputs.lanes_by_state(target)]
        else:
            outputs += [(slot, derivatives[slot]) for slot in indicators[target].slots]
    return _flatten(
        inputs,
        _joined(factor.slots for factor in likelihoods),
        np.array([*outputs, (root, ONE)]),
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


def _tables(network: Graph, inner: set[int], observed: Collection[int]) -> list[_Table]:
    """The nodes' tables, then an indicator for each `inner` or observed variable."""
    nodes = {v: network.nodes[v] for v in sorted(ancestors(network, {*inner, *observed}))}
    parents = {v: tuple(map(network.index, node.parents)) for v, node in nodes.items()}
    variables = inner.union(*parents.values())
    tables, indicators = [], []
    for v, node in nodes.items():
        assert isinstance(node, DiscreteNode)
        if v not in variables:  # an observed leaf is only a likelihood on its parents
            tables.append(_Table(parents[v], node.table, v))
            continue
        tables.append(_Table((*parents[v], v), node.table))
        if v in inner or v in observed:
            indicators.append(_Table((v,), np.eye(len(node.states)), v))
    return tables + indicators


class _Inputs:
    """Tables as slots: constants, and lookups, whose value a reading picks from a row.

    Each lane has its own joint state of the `spread` variables, which so leave every scope.
    """

    def __init__(self, sizes: Sequence[int], spread: Sequence[int]) -> None:
        self.tape = Tape(sizes, LANES if spread else 1)
        self.places = [np.zeros((0, 3), np.int64)]  # [slot, node, start of its row]
        self.rows = [np.zeros(0)]
        self._length = 0
        shape, lanes = [1, *(sizes[v] for v in spread)], np.arange(self.tape.lanes)
        self._is_used = lanes < prod(shape)
        self._states = dict(
            zip(spread, np.unravel_index(lanes * self._is_used, shape)[1:], strict=True)
        )

    def factor(self, table: _Table) -> Factor:
        scope, lanes = tuple(v for v in table.scope if v not in self._states), self.tape.lanes
        each = [
            table.values[
                *(self._states[v][lane] if v in self._states else slice(None) for v in table.scope)
            ]
            for lane in range(lanes)
        ]
        values = np.stack(each, axis=-1)
        if table.node is None:
            return self.tape.constant(scope, values)
        rows, inverse = distinct_rows(values.reshape(self.tape.entries(scope), -1))
        rows = np.column_stack([np.ones((len(rows), lanes)), rows])  # a missing reading gives 1
        slots = self.tape.reserve(len(rows))
        starts = (self._length + rows.shape[1] * np.arange(len(rows))) // lanes
        self.places.append(np.column_stack([slots, np.full(len(rows), table.node), starts]))
        self.rows.append(rows.ravel())
        self._length += rows.size
        return self.tape.factor(scope, slots[inverse])

    def lanes_in_use(self) -> Factor:
        return self.tape.constant((), self._is_used.astype(float))

    def lanes_by_state(self, variable: int) -> Ints:
        """For each state of a spread variable, the slot that is 1 in its lanes and else 0."""
        masks = np.eye(self.tape.sizes[variable])[:, self._states[variable]]
        return self.tape.constant((variable,), masks).slots


def _flatten(
    inputs: _Inputs, likelihoods: Ints, outputs: Ints, sizes: list[int], target_sizes: list[int]
) -> Circuit:
    """Number the slots in use without gaps: constants, lookups, likelihoods, then sums."""
    tape = inputs.tape
    live = tape.prune(outputs)
    constants, values = map(np.concatenate, zip(*tape.constants, strict=True))
    places, terms = np.concatenate(inputs.places), np.concatenate(tape.steps)
    places = places[live[places[:, 0]]]
    given = np.concatenate([constants[live[constants]], places[:, 0], likelihoods])
    values = values[live[constants]]
    live[given] = False
    # A sum is taken whole where its last term stood, when all that it reads is known.
    sums, last = np.flatnonzero(live), np.full(tape.slot_count, -1)
    np.maximum.at(last, terms[:, 0], np.arange(len(terms)))
    sums = sums[last[sums].argsort()]
    number = np.zeros(tape.slot_count, np.uint32)
    number[np.concatenate([given, sums])] = np.arange(len(given) + len(sums))
    counts = np.bincount(terms[:, 0], minlength=tape.slot_count)[sums]
    return Circuit(
        number[terms[last[terms[:, 0]].argsort(kind="stable"), 1:]],
        np.append(0, counts.cumsum()).astype(np.uint32),
        values,
        places[:, 1:].astype(np.uint32),
        np.concatenate(inputs.rows),
        number[outputs],
        np.array(sizes, np.int64),
        np.array(target_sizes, np.int64),
    )


def _joined(arrays: Iterable[Ints]) -> Ints:
    return np.concatenate([np.zeros(0, np.int64), *(array.ravel() for array in arrays)])
