"""Diagnosis of a stream, step by step, with belief carried along."""

from collections.abc import Iterable
from functools import lru_cache, partial

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.belief import carry
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.inputs import READING
from benchwatch_bn.diagnosis.layout import Hypothesis, Layout
from benchwatch_bn.diagnosis.scoring.novelty import Novelty, misfits
from benchwatch_bn.diagnosis.scoring.parameters import Parameters, is_settled
from benchwatch_bn.diagnosis.tracking.explaining import Step, for_fault, for_unexplained
from benchwatch_bn.diagnosis.tracking.hypotheses import Hypotheses, around
from benchwatch_bn.diagnosis.tracking.patience import Patience
from benchwatch_bn.diagnosis.tracking.senses import Senses
from benchwatch_bn.diagnosis.verdicts import Doubts, Verdicts

_LEAD = 0.7  # the belief that makes a hypothesis the leader
_STEPS_AT_ONCE = 1024


class LearnedTracker:
    _hypotheses: Hypotheses

    def __init__(self, spec: BenchSpec, parameters: Parameters, previous: object = None) -> None:
        self._spec, self._parameters, self._layout = spec, parameters, Layout(spec)
        self._compiled = lru_cache(8)(partial(Hypotheses, parameters, self._layout))
        self._senses, self._novelty = (
            Senses(self._layout, parameters.gauge),
            Novelty(parameters.forms),
        )
        self._doubts = Doubts(self._layout, parameters.strangers)
        self._patience = Patience(self._layout, parameters)
        self._silent: tuple[int, ...] = ()
        if isinstance(previous, LearnedTracker):
            self._take_over(previous)
        else:
            self._follow((), [])

    def track(self, readings: Floats, starts: Flags, history: Floats | None = None) -> Verdicts:
        """`history` is that of the operating points, for steps that were remembered with it."""
        starts, steps = np.array(starts, bool), len(starts)
        self._layers, expected = self._senses.see(readings, starts, history)
        self._contexts = list[tuple[Hypothesis, tuple[int, ...]]]()
        probabilities = np.empty((steps, len(self._layout.fault_of)))
        unexplained, modes = np.empty(steps), np.empty(steps, np.int64)
        done, at_once = 0, _STEPS_AT_ONCE
        while done < steps:
            block = slice(done, done + self._heed_silence(expected.silent[done : done + at_once]))
            parts = self._advance(self._layers[:, block], starts[block])
            block = slice(done, done + len(parts[0]))
            probabilities[block], unexplained[block], modes[block] = parts
            done, at_once = block.stop, min(2 * len(parts[0]) + 16, _STEPS_AT_ONCE)
        probabilities = self._patience.apply(probabilities, self._layers, starts)
        healthy = self._healthy(expected.values, modes, expected.silent)
        return Verdicts(probabilities, unexplained, expected.unfamiliar, *healthy)

    def explain(self, row: int, fault: int | None) -> Floats:
        own = np.arange(len(self._spec.sensors))[:, None] == self._layout.evidence.sensor
        step = Step(self._layers[:, row, None], own, *self._contexts[row])
        if fault is None:
            return for_unexplained(step, self._parameters)
        return for_fault(step, fault, self._parameters, self._layout)

    def _heed_silence(self, silent: Flags) -> int:
        """Switch to the first step's silent operating points; returns how long they stay so."""
        if (points := tuple(np.flatnonzero(silent[0]).tolist())) != self._silent:
            self._silent = points
            self._hypotheses = self._compiled(self._hypotheses.members, points)
        return int((silent != silent[0]).any(axis=1).argmax()) or len(silent)

    def _advance(self, layers: Floats, starts: Flags) -> tuple[Floats, Floats, Ints]:
        """Diagnose steps, up to the first that changes which hypotheses are weighed."""
        forms, hypotheses = self._parameters.forms, self._hypotheses
        scores = [s.score(layers[f.layer]) for s, f in zip(hypotheses.scorers, forms, strict=True)]
        evidence = np.array([f.evidence(s) for f, s in zip(forms, scores, strict=True)])
        beliefs = self._beliefs(evidence, layers, starts)
        count = self._lead(beliefs)
        measures = np.array(
            [misfits(s, layers[f.layer]) for f, s in zip(forms, scores, strict=True)]
        )
        beliefs, modes = beliefs[:count], scores[self._parameters.richest[0]].cell[:count, 0]
        unexplained, doubt = self._novelty.judge(
            measures[:, :count], evidence[:, :count], beliefs, hypotheses.limits, starts
        )
        probabilities = self._doubts.apply(beliefs @ hypotheses.states, beliefs[:, 0], doubt)
        return probabilities, unexplained, modes.astype(np.int64)

    def _beliefs(self, evidence: Floats, layers: Floats, starts: Flags) -> Floats:
        parameters, hypotheses = self._parameters, self._hypotheses
        both, which = (parameters.settling, parameters.settled), is_settled(layers).astype(int)
        pooled = np.einsum("sf,fsh->sh", np.array([each.weights for each in both])[which], evidence)
        biases = np.array([hypotheses.states @ each.biases - hypotheses.costs for each in both])
        # A bias corrects the evidence, so it shrinks with it: a fault whose sensors are
        # missing is not ruled out.
        share = ~np.isnan(layers[READING]) @ hypotheses.reliance
        switching = np.where(starts, 1, np.array([each.switching for each in both])[which])
        persistence = np.array([each.persistence for each in both])[which]
        logits = pooled + share * biases[which] - (1 - share) * hypotheses.blind_costs
        return carry(logits, switching, persistence, hypotheses.prior, self._belief)[0]

    def _lead(self, beliefs: Floats) -> int:
        """Take the beliefs on as far as the hypotheses hold; returns how many steps that is."""
        members, best, count = self._hypotheses.members, beliefs.argmax(axis=1), len(beliefs)
        changed = (best != members.index(self._leader)) & (beliefs.max(axis=1) > _LEAD)
        if len(self._layout.sizes) > 1 and changed.any():
            count = int(changed.argmax()) + 1
            self._follow(members[best[count - 1]], zip(members, beliefs[count - 1], strict=True))
        else:
            self._belief = beliefs[-1]
        self._contexts += [(members[index], self._silent) for index in best[:count]]
        return count

    def _follow(self, leader: Hypothesis, beliefs: Iterable[tuple[Hypothesis, float]]) -> None:
        members = around(leader, self._parameters, self._layout)
        self._leader, self._hypotheses = leader, self._compiled(members, self._silent)
        self._belief = self._hypotheses.belief_from(dict(beliefs))

    def _healthy(self, baseline: Floats, modes: Ints, silent: Flags) -> Floats:
        """[(expected, spread), step, sensor], in the likeliest healthy mode."""
        parameters, columns = self._parameters, self._layout.evidence
        health, gauge = parameters.forms[parameters.richest[0]].health, parameters.gauge
        means, variances = health.means[modes], health.covariances.diagonal(0, 1, 2)[modes]
        for rows, (silence, *_) in zip(silent.T, parameters.silences, strict=True):
            means[rows] += silence.means
            variances[rows] += silence.covariances[0].diagonal()
        both = np.array([means, np.sqrt(variances)]) * gauge.baseline.noise
        both[0] += baseline
        shown = gauge.known & ~columns.discrete
        result = np.full((2, len(modes), len(self._spec.sensors)), np.nan)
        result[:, :, columns.sensor[shown]] = both[:, :, shown]
        return result

    def _take_over(self, previous: "LearnedTracker") -> None:
        """Windows and beliefs carry over by name, so that a new model starts with no dip."""
        self._senses.take_over(previous._senses)
        self._patience.take_over(previous._patience)
        self._novelty = Novelty(self._parameters.forms, previous._novelty)
        known = {self._layout.keys[state]: state for state in self._parameters.states}
        places = {old: known[key] for old, key in enumerate(previous._layout.keys) if key in known}

        def here(hypothesis: Hypothesis) -> Hypothesis:
            return tuple(sorted(places[state] for state in hypothesis if state in places))

        beliefs = zip(previous._hypotheses.members, previous._belief, strict=True)
        kept = [(here(each), belief) for each, belief in beliefs if places.keys() >= set(each)]
        self._follow(here(previous._leader), kept)
