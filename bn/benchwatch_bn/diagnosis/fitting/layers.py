"""Fitting the forms of one layer, on all its cases or without one fold."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.fitting.effects import in_layer, seen_departure
from benchwatch_bn.diagnosis.fitting.filling import filled
from benchwatch_bn.diagnosis.fitting.training import LEAST_CASES, Training
from benchwatch_bn.diagnosis.inputs import AVERAGE, READING, WINDOW
from benchwatch_bn.diagnosis.scoring.cells import Cells, mix
from benchwatch_bn.diagnosis.scoring.forms import (
    MODES,
    OWN,
    SHARED,
    WELL_KNOWN,
    Form,
    added_noise,
    fit_cells,
)
from benchwatch_bn.diagnosis.scoring.moments import Groups

_CASES_TO_RETIRE_EFFECTS = 100


class LayerFit:
    def __init__(
        self,
        layer: int,
        training: Training,
        links: Floats,
        barred: Flags,
        random: np.random.Generator,
    ) -> None:
        """`barred` is [condition, sensor]: where an edge from the fault is forbidden."""
        self.layer, self._training, self._links = layer, training, links
        rows = ~np.isnan(training.layers[layer]).all(axis=1)
        self._condition, self._folds = training.condition[rows], training.folds[rows]
        healthy = self._folds[self._condition == 0]
        spare = len(healthy) - np.bincount(healthy + 1, minlength=1).max()
        self.usable = layer == READING or spare >= LEAST_CASES
        if not self.usable:
            return
        values = np.where(barred[self._condition], np.nan, training.layers[layer][rows])
        values = filled(
            values, (training.states[:, training.states.any(axis=0)])[self._condition], random
        )
        self._paired = values - self._health_of_run(values, training.runs[rows])
        modes = training.modes[rows]
        plain = Groups(values, self._condition, 0 * modes, self._folds)
        split = Groups(values, self._condition, modes, self._folds) if modes.any() else plain
        self.kinds = {SHARED: plain, OWN: plain, MODES: split}

    def forms(self, experts: Mapping[int, Cells], held_out: int | None = None) -> list[Form]:
        """One of each kind, from the simplest to the richest."""
        count, noise = len(self._training.conditions), self._training.gauge.least_noise(self.layer)
        shifts, cases = self._shifts(held_out)
        forms = []
        for kind, groups in self.kinds.items():
            seen = fit_cells(groups, held_out, count, kind, self._links, noise)
            form = Form(
                self.layer,
                kind,
                kind == SHARED and bool((self._training.trust[1:] > WELL_KNOWN).any()),
                seen,
                {s: in_layer(e, self.layer) for s, e in experts.items()},
            )
            for state in np.flatnonzero(cases).tolist():
                departure = self._departure(form, kind, state, shifts[state], cases[state])
                if state in experts and cases[state] < _CASES_TO_RETIRE_EFFECTS:
                    departure = mix([departure, form.departures[state]], [0.5, 0.5])
                form.departures[state] = departure
            forms.append(form)
        return forms

    def _departure(self, form: Form, kind: str, state: int, shift: Floats, cases: float) -> Cells:
        variance = form.health.shares @ form.health.covariances.diagonal(0, 1, 2)
        independent = max(cases / (1 if self.layer == READING else WINDOW / 3), 1)
        levels = self.layer in (READING, AVERAGE)
        departure = seen_departure(shift, np.sqrt(variance / independent), graded=levels)
        conditions = self._training.conditions
        alone = form.seen[conditions.index((state,))] if (state,) in conditions else None
        if kind == SHARED or alone is None:
            return departure
        added = added_noise(alone, form.health)
        return replace(departure, covariances=departure.covariances + added)

    def _health_of_run(self, values: Floats, runs: Ints) -> Floats:
        """A fault is measured against the health of its own run, where that was labelled."""
        healthy, run = self._condition == 0, np.unique(runs, return_inverse=True)[1]
        sums = np.zeros((run.max() + 1, values.shape[1]))
        np.add.at(sums, run[healthy], values[healthy])
        counts = np.bincount(run, healthy)[:, None]
        means = np.where(counts >= LEAST_CASES, sums / counts.clip(1), values[healthy].mean(axis=0))
        return np.asarray(means[run])

    def _shifts(self, held_out: int | None) -> tuple[Floats, Floats]:
        """Each state's shift, such that those of coinciding faults add, and its number of cases."""
        states = self._training.states
        members = np.eye(len(states))[self._condition] * (self._folds != held_out)[:, None]
        weighted = states.T * members.sum(axis=0)
        gram = weighted @ states + 1e-3 * np.eye(states.shape[1])
        return np.linalg.solve(gram, states.T @ (members.T @ self._paired)), weighted.sum(axis=1)
