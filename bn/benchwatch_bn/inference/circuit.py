"""The flat arithmetic circuit, and the loops that evaluate it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchwatch_bn.arrays import Floats, Ints, kernel
from benchwatch_bn.inference.lanes import LANES, multiply_add

Indices = NDArray[np.uint32]  # unsigned, so that numba checks for no negative index

# No input is above 1, so above this P(evidence), nothing that underflowed matters.
UNDERFLOW = 1e-200
BAD_STATE = -1


class Circuit(NamedTuple):
    """Slots hold constants, then lookups, then likelihoods, then sums of products."""

    terms: Indices  # [term, 3]: slot 0 += slot 1 × slot 2
    slot_count: int
    constants: Floats
    lookups: Indices  # [lookup, 2]: a node, and the start of its row in `rows`
    rows: Floats  # each row: the value for a missing reading, then for each state
    sizes: Ints  # [node]: its states if it is read from the cases, else 0
    outputs: Indices  # [output, 2]: slots whose product is P(state, evidence); last, P(evidence)
    target_sizes: Ints


@kernel
def evaluate(
    terms: Indices,
    slot_count: int,
    constants: Floats,
    lookups: Indices,
    rows: Floats,
    sizes: Ints,
    outputs: Indices,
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
    lanes = LANES if count > 3 and not in_logs and slot_count < 2**20 else 1
    values = _aligned(slot_count * lanes).reshape((slot_count, lanes))
    codes = np.zeros((len(sizes), lanes), np.uint32)
    for slot in range(len(constants)):
        for lane in range(lanes):
            values[slot, lane] = constants[slot]
    underflows = 0
    for first in range(0, count, lanes):
        if not _encode(cases[first : first + lanes], sizes, codes):
            return BAD_STATE
        _load(lookups, rows, codes, likelihoods[first : first + lanes], values[len(constants) :])
        sums = values[len(constants) + len(lookups) + likelihoods.shape[1] :].ravel()
        for slot in range(len(sums)):
            sums[slot] = -np.inf if in_logs else 0.0
        if in_logs:
            _run_in_logs(terms, values.ravel())
        else:
            _run(terms, values)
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


@kernel
def _run(terms: Indices, values: Floats) -> None:
    if values.shape[1] == LANES:
        for t in range(len(terms)):
            multiply_add(values, terms[t, 0], terms[t, 1], terms[t, 2])
    else:
        flat = values.ravel()
        for t in range(len(terms)):
            flat[terms[t, 0]] += flat[terms[t, 1]] * flat[terms[t, 2]]


@kernel
def _run_in_logs(terms: Indices, values: Floats) -> None:
    for t in range(len(terms)):
        total, product = values[terms[t, 0]], values[terms[t, 1]] + values[terms[t, 2]]
        values[terms[t, 0]] = np.logaddexp(total, product)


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
