"""A circuit with its Gaussian inputs, for each pattern of missing continuous readings."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from threading import RLock
from typing import Any, TypeVar

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints, distinct_rows
from benchwatch_bn.graph import Graph
from benchwatch_bn.inference.arithmetic import Scope
from benchwatch_bn.inference.circuit import BAD_STATE, LANES, Circuit, evaluate
from benchwatch_bn.inference.compiler import LANES_COST, compile_circuit
from benchwatch_bn.inference.elimination import TooLargeError
from benchwatch_bn.inference.gaussians import Gaussians, flatten, log_likelihoods
from benchwatch_bn.inference.residuals import linked_families, residuals

CACHE_BYTES = 32 * 2**20
_BLOCK_ENTRIES = 2**17  # likelihoods held at once
_WORTH_SPREADING = 3000  # terms
_NO_LIKELIHOODS = np.zeros((0, 0))

Part = TypeVar("Part", bound=tuple[Any, ...])


class Programs:
    """Compiles on demand, and keeps the parts last used. Threads may share it."""

    def __init__(self, network: Graph, targets: Sequence[int], observed: Sequence[int]) -> None:
        self._network, self._targets = network, targets
        self._discrete = {v for v in observed if network.sizes[v]}
        self.continuous = np.array([v for v in observed if not network.sizes[v]], np.int64)
        self._parts: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._bytes = 0
        self._lock = RLock()
        self._complete = self._program(np.zeros(len(self.continuous), bool))

    def run(self, cases: Floats) -> Floats | None:
        """[output, case] as `evaluate` fills it, or None if a value is not a state's index."""
        if not len(self.continuous):
            return _answer(self._complete[0], cases, _NO_LIKELIHOODS)
        answers = np.empty((len(self._complete[0].outputs), len(cases)))
        for (circuit, gaussians), rows in self._blocks(cases):
            block = cases[rows]
            logs, shifts = log_likelihoods(gaussians, block)
            if (answer := _answer(circuit, block, logs)) is None:
                return None
            answer[-1] += shifts
            answers[:, rows] = answer
        return answers

    def for_one_case(self) -> Circuit:
        """The faster of the plain and the spread circuit, where no reading is continuous."""
        plain = self._complete[0]
        if len(plain.terms) >= _WORTH_SPREADING:
            with suppress(TooLargeError):
                spread = compile_circuit(self._network, self._targets, self._discrete, (), True)
                if LANES_COST * len(spread.terms) < len(plain.terms):
                    return spread
        return plain

    def _blocks(self, cases: Floats) -> Iterator[tuple[tuple[Circuit, Gaussians], Ints]]:
        missing = np.isnan(cases[:, self.continuous])
        groups = [np.arange(len(cases))] if len(cases) else []
        if len(cases) > 1 and missing.any():
            pattern = distinct_rows(np.packbits(missing, axis=1))[1]
            groups = np.split(pattern.argsort(), np.bincount(pattern).cumsum()[:-1])
        for rows in groups:
            gaps = missing[rows[0]]
            program = self._program(gaps) if gaps.any() else self._complete
            size = LANES * (1 + _BLOCK_ENTRIES // LANES // (1 + len(program[1].entries)))
            for start in range(0, len(rows), size):
                yield program, rows[start : start + size]

    def _program(self, missing: Flags) -> tuple[Circuit, Gaussians]:
        network = self._network

        def gaussian_part() -> tuple[list[Scope], Gaussians]:
            families = linked_families(network, set(self.continuous[~missing].tolist()))
            parts = [
                self._kept(("residuals", *f), partial(residuals, network, *f)) for f in families
            ]
            return flatten(parts)

        scopes, gaussians = self._kept(missing.tobytes(), gaussian_part)
        compile_it = partial(compile_circuit, network, self._targets, self._discrete, scopes)
        return self._kept(("circuit", *scopes), compile_it), gaussians

    def _kept(self, key: Hashable, make: Callable[[], Part]) -> Part:
        with self._lock:
            if key not in self._parts:
                made = make()
                self._parts[key] = made, _bytes(made)
                self._bytes += _bytes(made)
            self._parts.move_to_end(key)
            while self._bytes > CACHE_BYTES and len(self._parts) > 2:
                self._bytes -= self._parts.popitem(last=False)[1][1]
            part: Part = self._parts[key][0]
            return part


def _bytes(part: object) -> int:
    return 200 + (sum(map(_bytes, part)) if isinstance(part, tuple) else getattr(part, "nbytes", 0))


def _answer(circuit: Circuit, cases: Floats, logs: Floats) -> Floats | None:
    """Evaluate, and do again in logarithms the cases that underflow."""
    answers = np.empty((len(circuit.outputs), len(cases)))
    underflows = evaluate(*circuit, cases, np.exp(logs) if logs.size else logs, False, answers)
    if underflows == BAD_STATE:
        return None
    if underflows:
        again, exact = np.isnan(answers[-1]), np.empty((len(answers), underflows))
        with np.errstate(divide="ignore"):
            in_logs = circuit._replace(
                constants=np.log(circuit.constants), rows=np.log(circuit.rows)
            )
        evaluate(*in_logs, cases[again], logs[again] if logs.size else logs, True, exact)
        answers[:, again] = exact
    return answers
