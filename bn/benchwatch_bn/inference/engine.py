"""Exact posteriors, by name or for arrays of cases."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import accumulate
from math import inf, isnan, nan
from numbers import Real
from struct import pack
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from benchwatch_bn.arrays import Floats
from benchwatch_bn.errors import InputError, suggestion
from benchwatch_bn.graph import DiscreteNode, Graph
from benchwatch_bn.graph.cases import MAX_VALUE, as_cases, check_values
from benchwatch_bn.inference.circuit import OneCase
from benchwatch_bn.inference.programs import Programs


class ImpossibleEvidenceError(InputError):
    """The network gives the evidence a probability of zero, so there is no posterior."""


class Answer(NamedTuple):
    posteriors: Floats  # [case, the states of all targets in order]; NaN if impossible
    log_evidence: Floats  # [case]; −inf if impossible


class Inference:
    """A network compiled for the posteriors of `targets`, given any of the `observed` nodes.

    By default every discrete node is a target and every node may be observed. Naming fewer makes
    a smaller circuit. Threads may share an engine.

    >>> from benchwatch_bn import Network
    >>> Inference(Network.empty({"coin": ("heads", "tails")})).query({})
    {'coin': {'heads': 0.5, 'tails': 0.5}}
    """

    def __init__(
        self,
        network: Graph,
        targets: Iterable[str] | None = None,
        observed: Iterable[str] | None = None,
    ) -> None:
        states = {n.name: n.states for n in network.nodes if isinstance(n, DiscreteNode)}
        self.network = network
        self.targets = _names(states if targets is None else targets)
        self.observed = _names(network.names if observed is None else observed)
        target_columns = [network.index(name) for name in self.targets]
        if continuous := [name for name in self.targets if name not in states]:
            raise InputError(f"a target must be discrete, and {continuous[0]!r} is continuous")
        self._columns = {name: network.index(name) for name in self.observed}
        self._programs = Programs(network, target_columns, list(self._columns.values()))
        self._codes: dict[str, tuple[int, dict[Any, float]]] = {
            name: (column, {state: float(i) for i, state in enumerate(states.get(name, ()))})
            for name, column in self._columns.items()
        }
        starts = accumulate((len(states[name]) for name in self.targets), initial=0)
        self._layout = [(n, states[n], i) for n, i in zip(self.targets, starts, strict=False)]
        self._packed: dict[tuple[str, str | None], bytes] = {
            (name, state): pack("=II", column, code)
            for name, column in self._columns.items()
            for code, state in enumerate((None, *states.get(name, ())))
        }
        self._blank = np.full((1, len(network.names)), nan)

    def query(self, evidence: Mapping[str, str | float | None]) -> dict[str, dict[str, float]]:
        """{target: {state: probability}}, given states by name and continuous readings."""
        p = self._by_states(evidence) or self._by_readings(evidence)
        return {  # a literal is four times as fast as the general form
            name: {states[0]: p[i], states[1]: p[i + 1]}
            if len(states) == 2
            else {states[0]: p[i], states[1]: p[i + 1], states[2]: p[i + 2]}
            if len(states) == 3
            else dict(zip(states, p[i : i + len(states)]))  # noqa: B905
            for name, states, i in self._layout
        }

    def query_many(self, cases: ArrayLike) -> dict[str, Floats]:
        """{target: [case, state]} for cases [n, node]. Only the observed columns are read."""
        rows = as_cases(self.network, cases)
        posteriors, log_evidence = self.evaluate(rows)
        if (impossible := log_evidence == -inf).any():
            first = int(impossible.argmax())
            raise self._impossible(rows[first], f"case {first}")
        return {name: posteriors[:, i : i + len(states)] for name, states, i in self._layout}

    def evaluate(self, cases: ArrayLike) -> Answer:
        """As `query_many`, with the likelihood of each case, and no error for an impossible one."""
        rows = as_cases(self.network, cases)
        if len(self._programs.continuous):
            check_values(self.network, rows, self._programs.continuous)
        answers = self._run(rows)
        return Answer(answers[:-1].T, answers[-1])

    def _by_states(self, evidence: Mapping[str, Any]) -> list[float] | None:
        """The short way, for known states alone, and evidence that is not nearly impossible."""
        try:
            readings = b"".join(map(self._packed.__getitem__, evidence.items()))
        except (KeyError, TypeError):
            return None
        return None if self._one_case is None else self._one_case.posteriors(readings)

    @cached_property
    def _one_case(self) -> OneCase | None:
        return None if len(self._programs.continuous) else OneCase(self._programs.for_one_case())

    def _by_readings(self, evidence: Mapping[str, Any]) -> list[float]:
        case = self._blank.copy()
        cells, codes = case[0].data, self._codes  # a memoryview is the cheapest way in
        for name, value in evidence.items():
            try:
                column, indices = codes[name]
                number = indices.get(value)
            except (KeyError, TypeError):
                number = None
            if number is None:
                column, number = self._reading(name, value)
            cells[column] = number
        answers: list[float] = self._run(case).ravel().tolist()
        if answers[-1] == -inf:
            raise self._impossible(case[0], "the evidence")
        return answers

    def _run(self, cases: Floats) -> Floats:
        answers = self._programs.run(cases)
        if answers is None:
            check_values(self.network, cases, self._columns.values())
        assert answers is not None
        return answers

    def _reading(self, name: str, value: Any) -> tuple[int, float]:
        """The column and value of a reading that is not a known state: a number, or missing."""
        column = self.network.index(name)
        if name not in self._columns:
            raise InputError(f"{name!r} cannot be evidence, as it is not listed in observed=")
        is_number = isinstance(value, (float, Real))
        if value is None or (is_number and value != value):
            return column, nan
        if states := self._codes[name][1]:
            raise InputError(f"{name!r} has no state {value!r}; {suggestion(str(value), states)}")
        if not is_number or abs(value) > MAX_VALUE:
            raise InputError(f"{name!r} needs a number within ±{MAX_VALUE}, not {value!r}")
        return column, float(value)

    def _impossible(self, case: Floats, what: str) -> ImpossibleEvidenceError:
        """Name readings that conflict, found by dropping each one that the conflict survives."""
        case, conflict = case[None].copy(), []
        for name, (column, states) in self._codes.items():
            if states and not isnan(value := case[0, column]):
                case[0, column] = nan
                if self._run(case)[-1, 0] > -inf:
                    case[0, column] = value
                    conflict.append(f"{name}={list(states)[int(value)]}")
        cause = " with ".join(conflict) or "its continuous readings"
        return ImpossibleEvidenceError(f"{what} is impossible: the network rules out {cause}")


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
