"""Which sensors tell the labelled conditions apart, by fuzzy Bayes risk, and by which rules."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.diagnosis.bench import BenchSpec, Cases
from benchwatch_bn.errors import InputError, suggestion
from benchwatch_bn.opinions.conditions import Condition, common_conditions, usable_sensors
from benchwatch_bn.opinions.methods.fuzzy import fit_rules
from benchwatch_bn.opinions.methods.validation import stratified_sample

MOST_CASES, LEAST_CASES = 2000, 5


class FuzzyRule(NamedTuple):
    """Neighbouring Takagi-Sugeno rules of one sensor that favour the same condition."""

    low: float
    high: float
    condition: Condition
    probability: float  # its mean over the cases in the range
    cases: int


class RankedSensor(NamedTuple):
    name: str
    risk: float  # per case, of this sensor alone
    joint_risk: float | None = None  # with those chosen before it; None if it was not chosen
    weight: float = 0.0
    rules: tuple[FuzzyRule, ...] = ()


class Ranking(NamedTuple):
    sensors: list[RankedSensor]  # the chosen in their order, then the rest by risk
    left_out: list[str]  # constant, or often missing
    conditions: list[Condition]
    cases: int
    blind_risk: float  # with no sensor


def rank_sensors(spec: BenchSpec, cases: Cases, fault: str | None = None) -> Ranking:
    """Rank for all faults together, or for the states of one `fault` whatever the others do."""
    if fault is not None:
        spec, cases = _only(fault, spec, cases)
    conditions, y = common_conditions(spec, cases.faults, LEAST_CASES)
    usable = usable_sensors(cases.readings, y)
    rows = np.flatnonzero((y >= 0) & np.isfinite(cases.readings)[:, usable].all(axis=1))
    if len(np.unique(y[rows])) < len(conditions):
        raise InputError("some labels have no step in which all the sensors were read")
    # An even share for each condition, or a month of health would drown the faults.
    rows = rows[stratified_sample(y[rows], MOST_CASES, spec.seed, MOST_CASES // len(conditions))]
    x, y, names = cases.readings[np.ix_(rows, usable)], y[rows], [s.name for s in spec.sensors]
    selection, rules = fit_rules(x, y)
    intervals, votes = rules.fire(rules.scaled(x))
    sensors = [
        RankedSensor(names[i], r / len(y))
        for i, r in zip(usable, selection.single_risks, strict=True)
    ]
    chosen = [
        sensors[j]._replace(
            joint_risk=selection.risks[i] / len(y),
            weight=selection.weights[i],
            rules=tuple(_merged(x[:, j], intervals[:, i], votes[:, i], conditions)),
        )
        for i, j in enumerate(selection.order)
    ]
    rest = [sensors[j] for j in selection.single_risks.argsort() if j not in selection.order]
    left_out = [name for i, name in enumerate(names) if i not in usable]
    return Ranking(
        chosen + rest, left_out, conditions, len(y), 1 - ((np.bincount(y) / len(y)) ** 2).sum()
    )


def _only(fault: str, spec: BenchSpec, cases: Cases) -> tuple[BenchSpec, Cases]:
    names = [one.name for one in spec.faults]
    if fault not in names:
        raise InputError(f"there is no fault {fault!r}; {suggestion(fault, names)}")
    i = names.index(fault)
    return replace(spec, faults=(spec.faults[i],)), cases._replace(faults=cases.faults[:, [i]])


def _merged(
    values: Floats, intervals: Ints, votes: Floats, conditions: list[Condition]
) -> Iterator[FuzzyRule]:
    def favoured(interval: int) -> int:
        return int(votes[intervals == interval].mean(axis=0).argmax())

    for winner, neighbours in groupby(np.unique(intervals).tolist(), favoured):
        rows = np.isin(intervals, list(neighbours))
        span = values[rows].min(), values[rows].max()
        yield FuzzyRule(*span, conditions[winner], votes[rows, winner].mean(), int(rows.sum()))
