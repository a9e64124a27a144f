"""The flat arithmetic circuit, and the loops that evaluate it."""

import math
import threading
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from benchwatch_bn.arrays import Floats, Ints, inner_kernel, kernel

Indices = NDArray[np.uint32]  # unsigned, so that numba checks for no negative index

# No input is above 1, so above this P(evidence), nothing that underflowed matters.
UNDERFLOW = 1e-200
BAD_STATE = -1
LANES = 16  # numbers in a slot, for the processor's vector registers


class Circuit(NamedTuple):
    """Slots hold constants, then lookups, then likelihoods, then sums of products.

    With one number for each constant, the lanes can take a case each. With LANES numbers the
    circuit is spread: its lanes share one case, and their outputs add up.
    """

    terms: Indices  # [term, 2]: slots to multiply
    bounds: Indices  # [sum + 1]: where each sum's terms begin
    constants: Floats  # [constant, lane]
    lookups: Indices  # [lookup, 2]: a node, and the start of its row in `rows`
    rows: Floats  # each row: the value for a missing reading, then for each state; each by lane
    outputs: Indices  # [output, 2]: slots whose product is P(state, evidence); last, P(evidence)
    sizes: Ints  # [node]: its states if it is read from the cases, else 0
    target_sizes: Ints


class OneCase(threading.local):
    """A circuit without likelihoods, with room for each thread that has the constants in place."""

    def __init__(self, circuit: Circuit) -> None:
        terms, bounds, constants, lookups, rows, outputs, sizes, _ = circuit
        first, lanes = constants.shape
        values = _aligned((first + len(lookups) + len(bounds) - 1) * lanes).reshape(-1, lanes)
        values[:first], codes = constants, np.zeros(len(sizes), np.uint32)
        self._answers = np.empty(len(outputs) - 1)
        fields = terms, bounds, lookups, rows.reshape(-1, lanes), outputs
        self._evaluate = partial(_evaluate_one, *fields, values, codes, self._answers)

    def posteriors(self, readings: bytes) -> list[float] | None:
        """None if they underflow. A reading is two uint32: a node, and its place in a row."""
        return self._answers.tolist() if self._evaluate(readings) else None


@kernel
def _evaluate_one(
    terms: Indices,
    bounds: Indices,
    lookups: Indices,
    rows: Floats,
    outputs: Indices,
    values: Floats,
    codes: Indices,
    answers: Floats,
    readings: bytes,
) -> bool:
    pairs, lanes = np.frombuffer(readings, np.uint32), values.shape[1]
    codes.fill(0)
    for place in range(0, len(pairs), 2):
        codes[pairs[place]] = pairs[place + 1]
    looked_up = values[len(values) - len(bounds) + 1 - len(lookups) :]
    for slot in range(len(lookups)):
        entry = lookups[slot, 1] + codes[lookups[slot, 0]]
        for lane in range(lanes):
            looked_up[slot, lane] = rows[entry, lane]
    _run(terms, bounds, values)
    evidence = values[outputs[-1, 0]].sum()
    for i in range(len(answers)):
        joint = 0.0
        for lane in range(lanes):
            joint += values[outputs[i, 0], lane] * values[outputs[i, 1], lane]
        answers[i] = min(joint / evidence, 1.0)
    return bool(evidence > UNDERFLOW)


@kernel
def evaluate(
    terms: Indices,
    bounds: Indices,
    constants: Floats,
    lookups: Indices,
    rows: Floats,
    outputs: Indices,
    sizes: Ints,
    target_sizes: Ints,
    cases: Floats,
    likelihoods: Floats,
    in_logs: bool,
    answers: Floats,
) -> int:
    """Fill `answers[output, case]` with the posteriors and, last, log P(evidence).

    Returns BAD_STATE, or the number of cases that underflowed, whose last output is then NaN.
    With `in_logs`, every input and slot is a logarithm: slower, but nothing underflows.
    The circuit comes field by field, since that makes a call from Python cheaper.
    """
    count = len(cases)
    slot_count = len(constants) + len(lookups) + likelihoods.shape[1] + len(bounds) - 1
    lanes = LANES if count > 3 and not in_logs and slot_count < 2**20 else 1
    values = _aligned(slot_count * lanes).reshape((slot_count, lanes))
    codes = np.zeros((len(sizes), lanes), np.uint32)
    for slot in range(len(constants)):
        for lane in range(lanes):
            values[slot, lane] = constants[slot, 0]
    underflows = 0
    for first in range(0, count, lanes):
        if not _encode(cases[first : first + lanes], sizes, codes):
            return BAD_STATE
        _load(lookups, rows, codes, likelihoods[first : first + lanes], values[len(constants) :])
        if in_logs:
            _run_in_logs(terms, bounds, values.ravel())
        else:
            _run(terms, bounds, values)
        underflows += _read(values, outputs, target_sizes, in_logs, answers, first)
    return underflows


@kernel
def _aligned(count: int) -> Floats:
    """Room that starts on a cache line, so that no vector straddles two."""
    room = np.empty(count + 8)
    start = (-np.int64(room.ctypes.data) % 64) // 8
    return room[start : start + count]


@kernel
def _encode(cases: Floats, sizes: Ints, codes: Indices) -> bool:
    """Each reading as its place in a lookup's row. False if one is not a state's index."""
    for lane in range(len(cases)):
        for node in range(len(sizes)):
            value = cases[lane, node]
            if sizes[node] == 0 or math.isnan(value):
                codes[node, lane] = 0
            elif 0 <= value < sizes[node] and value == int(value):
                codes[node, lane] = int(value) + 1
            else:
                return False
    return True


@kernel
def _load(
    lookups: Indices, rows: Floats, codes: Indices, likelihoods: Floats, values: Floats
) -> None:
    lanes = values.shape[1]
    for slot in range(len(lookups)):
        node, start = lookups[slot, 0], lookups[slot, 1]
        if lanes == 1:
            values[slot, 0] = rows[start + codes[node, 0]]
        else:
            for lane in range(LANES):
                values[slot, lane] = rows[start + codes[node, lane]]
    for entry in range(likelihoods.shape[1]):
        for lane in range(lanes):  # spare lanes repeat the last case
            values[len(lookups) + entry, lane] = likelihoods[min(lane, len(likelihoods) - 1), entry]


def _sum_in_lanes(_context: Any, values: Any, out: Any, terms: Any, start: Any, stop: Any) -> Any:
    """In a kernel: one sum of products, for C-ordered rows of LANES floats.

    A plain loop keeps the sum in memory, behind checks for overlap that cost more than the work.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row, index = ir.VectorType(ir.DoubleType(), LANES), ir.IntType(64)
        values, terms = (
            context.make_array(signature.args[i])(context, builder, arguments[i]).data
            for i in (0, 2)
        )
        rows = builder.bitcast(values, row.as_pointer())
        start, stop = (builder.shl(builder.zext(each, index), index(1)) for each in arguments[3:])
        total = cgutils.alloca_once_value(builder, row(None))  # type: ignore[no-untyped-call]
        with cgutils.for_range_slice(builder, start, stop, index(2)) as (term, _):
            slots = [
                builder.load(builder.gep(terms, [builder.add(term, index(i))])) for i in (0, 1)
            ]
            a, b = (
                builder.load(builder.gep(rows, [builder.zext(s, index)]), align=8) for s in slots
            )
            product = builder.fmul(a, b, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        builder.store(builder.load(total), builder.gep(rows, [arguments[1]]), align=8)

    return types.void(values, out, terms, start, stop), generate


sum_in_lanes: Any = intrinsic(_sum_in_lanes)


@inner_kernel
def _run(terms: Indices, bounds: Indices, values: Floats) -> None:
    first = len(values) - len(bounds) + 1
    if values.shape[1] == LANES:
        for i in range(len(bounds) - 1):
            sum_in_lanes(values, first + i, terms, bounds[i], bounds[i + 1])
    elif values.shape[1] == 1:
        t = np.uint64(0)
        for i in range(len(bounds) - 1):
            total = 0.0
            while t < bounds[i + 1]:
                total += values[terms[t, 0], 0] * values[terms[t, 1], 0]
                t += np.uint64(1)
            values[np.uint64(first + i), 0] = total


@kernel
def _run_in_logs(terms: Indices, bounds: Indices, values: Floats) -> None:
    first = len(values) - len(bounds) + 1
    for i in range(len(bounds) - 1):
        total = -np.inf
        for t in range(bounds[i], bounds[i + 1]):
            total = np.logaddexp(total, values[terms[t, 0]] + values[terms[t, 1]])
        values[first + i] = total


@kernel
def _read(
    values: Floats, outputs: Indices, target_sizes: Ints, in_logs: bool, answers: Floats, first: int
) -> int:
    underflows = 0
    for lane in range(min(values.shape[1], answers.shape[1] - first)):
        evidence, case, start = values[outputs[-1, 0], lane], first + lane, 0
        if in_logs:
            for size in target_sizes:
                _softmax(values, outputs[start : start + size], answers[start:], case)
                start += size
            answers[-1, case] = evidence
        elif evidence > UNDERFLOW:
            scale = 1 / evidence
            for i in range(len(outputs) - 1):
                joint = values[outputs[i, 0], lane] * values[outputs[i, 1], lane]
                answers[i, case] = min(joint * scale, 1.0)
            answers[-1, case] = math.log(evidence)
        else:
            answers[-1, case] = np.nan
            underflows += 1
    return underflows


@kernel
def _softmax(values: Floats, outputs: Indices, answers: Floats, case: int) -> None:
    """One target's posterior from its own logs, which may be too large to subtract P(evidence)."""
    top, total = -np.inf, 0.0
    for i in range(len(outputs)):
        answers[i, case] = values[outputs[i, 0], 0] + values[outputs[i, 1], 0]
        top = max(top, answers[i, case])
    for i in range(len(outputs)):
        answers[i, case] = math.exp(answers[i, case] - top)
        total += answers[i, case]
    for i in range(len(outputs)):
        answers[i, case] /= total
