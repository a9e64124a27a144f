"""From remembered cases and learned edges to calibrated parameters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.belief import Calibration, calibrate
from benchwatch_bn.diagnosis.bench import BenchSpec, Edge
from benchwatch_bn.diagnosis.fitting.effects import expert_departure, related_sensors
from benchwatch_bn.diagnosis.fitting.layers import LayerFit
from benchwatch_bn.diagnosis.fitting.training import Training
from benchwatch_bn.diagnosis.folds import FOLDS, GAP
from benchwatch_bn.diagnosis.inputs import LAYERS, READING
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.memory import Memory
from benchwatch_bn.diagnosis.scoring.cells import Cells
from benchwatch_bn.diagnosis.scoring.forms import SHARED
from benchwatch_bn.diagnosis.scoring.novelty import fit_limits, misfits
from benchwatch_bn.diagnosis.scoring.parameters import Parameters, is_settled, prior_of

# By layer, until held-out cases say otherwise. The simplest form has half of it.
DEFAULT_WEIGHTS = np.array([0.4, 0.2, 0.06, 0.06])
_CASES_TO_KNOW_A_STATE = 250


class Fit:
    """`parameters`, and the `beliefs` [case, condition] that they gave on held-out cases."""

    def __init__(self, spec: BenchSpec, memory: Memory, edges: Sequence[Edge]) -> None:
        self._spec, self._layout = spec, Layout(spec)
        random = np.random.default_rng(spec.seed)
        self.training = training = Training(self._layout, memory, random)
        links, barred = self._layout.evidence.links(edges), self._barred()
        fits = [LayerFit(layer, training, links, barred, random) for layer in range(len(LAYERS))]
        self._fits = [fit for fit in fits if fit.usable]
        self._experts = self._expert_departures()
        forms = [form for fit in self._fits for form in fit.forms(self._experts)]
        self._layers = np.array([form.layer for form in forms])
        self._simplicity = np.array([0.5 if form.kind == SHARED else 0.25 for form in forms])
        self._states = sorted({*self._experts, *(s for each in training.conditions for s in each)})

        evidence, measures = self._hold_out()
        settled, settling, self.beliefs = self._calibrations(evidence)
        self.parameters = Parameters(
            training.gauge,
            training.silences,
            self._states,
            self._strangers(),
            training.conditions,
            training.trust,
            forms,
            fit_limits(forms, measures, evidence, self.beliefs, training.condition),
            settled,
            settling,
        )

    def _strangers(self) -> Floats:
        """One that has just begun to be labelled weighs as much as all the unseen together."""
        cases = np.bincount(self.training.condition) @ self.training.states
        little_known = cases < _CASES_TO_KNOW_A_STATE
        little_known[[*self._layout.healthy, *self._experts]] = False
        unseen = little_known & (cases == 0)
        return np.asarray(np.where(unseen, 1 / max(unseen.sum(), 1), little_known))

    def _barred(self) -> Flags:
        """[condition, sensor]: no fault of the condition may have an edge to the sensor."""
        names, forbidden = self._layout.evidence.names, set(self._spec.forbidden)
        allowed = [[(f.name, name) not in forbidden for name in names] for f in self._spec.faults]
        by_state = np.reshape(allowed, (-1, len(names)))[self._layout.fault_of]
        states = self.training.states
        return np.asarray((states @ by_state == 0) & states.any(axis=1, keepdims=True))

    def _expert_departures(self) -> dict[int, Cells]:
        columns, health = self._layout.evidence, self._fits[0].forms({})[-1].health
        sd = np.sqrt(health.shares @ health.covariances.diagonal(0, 1, 2))
        links, scale = columns.links(self._spec.edges), self.training.gauge.baseline.noise
        effects = [f.effects.get(state, {}) for f in self._spec.faults for state in f.states]
        named = np.reshape([np.isin(columns.names, list(e)) for e in effects], (-1, len(sd))) > 0
        departures = [
            expert_departure(each, columns, scale, sd, near)
            for each, near in zip(effects, related_sensors(named, links), strict=True)
        ]
        return {state: each for state, each in enumerate(departures) if each is not None}

    def _hold_out(self) -> tuple[Floats, Floats]:
        """Each form's evidence [form, case, condition], and the true condition's misfits."""
        training = self.training
        seen = {each: (i, training.trust[i]) for i, each in enumerate(training.conditions)}
        evidence = np.zeros((len(self._layers), len(training.folds), len(seen)))
        measures = np.full((len(self._layers), len(training.folds), 2), np.nan)
        for fold in range(FOLDS):
            rows = np.flatnonzero(training.folds == fold)
            forms = [form for fit in self._fits for form in fit.forms(self._experts, fold)]
            for index, form in enumerate(forms):
                values = training.layers[form.layer, rows]
                scores = form.scorer(form.mixtures(training.conditions, seen)).score(values)
                evidence[index, rows] = form.evidence(scores)
                truth = np.arange(len(rows)), training.condition[rows]
                measures[index, rows] = misfits(scores, values)[truth]
        return evidence, measures

    def _calibrations(self, evidence: Floats) -> tuple[Calibration, Calibration, Floats]:
        """With all layers, and with the readings alone; neither is told where a run starts."""
        training, layers = self.training, self._layers
        defaults = DEFAULT_WEIGHTS[layers] * self._simplicity
        # Labelled faults cannot vouch for ignoring what the expert's other faults show in.
        unseen = set(self._experts) - {state for each in training.conditions for state in each}
        least = defaults * (0.5 if unseen else 0.0)
        order = np.argsort(training.folds, kind="stable")[(training.folds == GAP).sum() :]
        # Belief starts afresh at each seam, except that a run which opens faulty is an onset.
        onsets = training.starts & (training.condition > 0)
        starts = (training.starts[order] | (np.diff(order, prepend=-2) != 1)) & ~onsets[order]
        settled = is_settled(training.layers)
        prior = prior_of(len(training.conditions), len(self._states))
        beliefs, calibrations = np.tile(prior / prior.sum(), (len(settled), 1)), []
        for forms, scored in ((layers == READING, np.ones_like(settled)), (layers >= 0, settled)):
            fitted, after = calibrate(
                evidence[forms].take(order, axis=1),
                training.condition[order],
                starts,
                scored[order],
                training.states,
                prior,
                defaults[forms],
                least[forms],
            )
            beliefs[order[scored[order]]] = after[scored[order]]
            weights = np.zeros(len(layers))
            weights[forms] = fitted.weights
            calibrations.append(replace(fitted, weights=weights))
        return calibrations[1], calibrations[0], beliefs
