"""Diagnosis of a stream, step by step, with belief carried along."""

from functools import lru_cache, partial

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.baseline import History
from benchwatch_bn.diagnosis.belief import carry, evidence_of
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.hypotheses import Hypotheses, around
from benchwatch_bn.diagnosis.inputs import AVERAGE, READING, WINDOW, Inputs
from benchwatch_bn.diagnosis.layout import Hypothesis, Layout, moved
from benchwatch_bn.diagnosis.novelty import CALM, misfits, persist, strangeness
from benchwatch_bn.diagnosis.parameters import Parameters
from benchwatch_bn.diagnosis.verdicts import Verdicts, doubted

_LEAD = 0.7  # the belief that makes a hypothesis the leader
_STEPS_AT_ONCE = 1024


class LearnedTracker:
    def __init__(self, spec: BenchSpec, parameters: Parameters, previous: object = None) -> None:
        self._spec, self._parameters, self._layout = spec, parameters, Layout(spec)
        self._compiled = lru_cache(16)(partial(Hypotheses, parameters, self._layout))
        self._history = History(len(self._layout.points))
        self._inputs = Inputs(len(self._layout.evidence))
        self._log_odds = CALM
        # The last steps' values, operating history and starts, for the next model's windows.
        nothing = np.empty((0, len(self._layout.points))), np.empty(0, bool)
        self._recent = [
            np.empty((0, len(self._layout.evidence))),
            self._history.follow(*nothing),
            nothing[1],
        ]
        self._follow((), {})
        if isinstance(previous, LearnedTracker):
            self._take_over(previous)

    def track(self, readings: Floats, starts: Flags) -> Verdicts:
        starts = np.array(starts, bool)
        history = self._history.follow(self._layout.points.encode(readings), starts)
        layers, baseline, unfamiliar = self._see(
            self._layout.evidence.encode(readings), history, starts
        )
        steps = len(starts)
        probabilities = np.empty((steps, len(self._layout.fault_of)))
        unexplained, modes = np.empty(steps), np.empty(steps, np.int64)
        self._layers, self._leaders = layers, list[Hypothesis]()
        done, at_once = 0, _STEPS_AT_ONCE
        while done < steps:
            block = slice(done, done + at_once)
            parts = self._advance(layers[:, block], starts[block])
            block = slice(done, done + len(parts[0]))
            probabilities[block], unexplained[block], modes[block] = parts
            done, at_once = block.stop, min(2 * len(parts[0]) + 16, _STEPS_AT_ONCE)
        return Verdicts(probabilities, unexplained, unfamiliar, *self._healthy(baseline, modes))

    def explain(self, row: int, fault: int | None) -> Floats:
        """What the evidence loses when each sensor in turn is integrated out."""
        parameters, columns = self._parameters, self._layout.evidence
        hidden = np.arange(-1, len(self._spec.sensors))[:, None] == columns.sensor
        leader = self._leaders[row]
        rivals = (leader,) if fault is None else self._with_and_without(leader, fault)
        evidence = np.zeros((len(hidden), len(rivals)))
        for index in parameters.judges[:2] if fault is None else range(len(parameters.forms)):
            form = parameters.forms[index]
            values = np.where(hidden, np.nan, self._layers[form.layer, row])
            scores = form.scorer(rivals, parameters.seen).score(values)
            if fault is None:
                evidence += scores.distance / 4
            else:
                settled = not np.isnan(self._layers[AVERAGE, row]).all()
                weights = (parameters.settled if settled else parameters.settling).weights
                evidence += weights[index] * (scores.log_likelihood - scores.log_likelihood[:, :1])
        return np.asarray(evidence[0].max() - evidence[1:, evidence[0].argmax()])

    def _with_and_without(self, leader: Hypothesis, fault: int) -> tuple[Hypothesis, ...]:
        fault_of = self._layout.fault_of
        others = tuple(state for state in leader if fault_of[state] != fault)
        states = [state for state in self._parameters.states if fault_of[state] == fault]
        if others != leader:
            return others, leader
        return others, *(tuple(sorted((*others, state))) for state in states)

    def _see(self, values: Floats, history: Floats, starts: Flags) -> tuple[Floats, Floats, Flags]:
        gauge, parts = self._parameters.gauge, (values, history, starts)
        self._recent = [
            np.concatenate([old, new[-WINDOW:]])[-WINDOW:]
            for old, new in zip(self._recent, parts, strict=True)
        ]
        expected = gauge.baseline.expect(history)
        layers = gauge.layers(self._inputs, gauge.departures(values, expected), starts)
        return layers, expected.values, expected.unfamiliar

    def _advance(self, layers: Floats, starts: Flags) -> tuple[Floats, Floats, Ints]:
        """Diagnose steps up to the first that changes which hypotheses are weighed."""
        parameters, hypotheses = self._parameters, self._hypotheses
        scores = [
            scorer.score(layers[form.layer])
            for scorer, form in zip(hypotheses.scorers, parameters.forms, strict=True)
        ]
        evidence = evidence_of(np.array([each.log_likelihood for each in scores]))
        beliefs = self._beliefs(evidence, layers, starts)
        excesses = [
            misfits(scores[judge], layers[parameters.forms[judge].layer]) - limits
            for judge, limits in zip(parameters.judges, hypotheses.limits, strict=True)
        ]
        count = self._lead(beliefs)
        log_odds = persist(strangeness(excesses, beliefs)[:count], starts, self._log_odds)
        self._log_odds, unexplained = log_odds[-1], 1 / (1 + np.exp(-log_odds))
        doubt = np.maximum(strangeness(excesses[:2], beliefs)[:count], unexplained) ** 2
        probabilities = doubted(beliefs[:count] @ hypotheses.states, doubt, self._layout)
        return probabilities, unexplained, scores[parameters.judges[0]].cell[:count, 0].astype(int)

    def _beliefs(self, evidence: Floats, layers: Floats, starts: Flags) -> Floats:
        both = self._parameters.settling, self._parameters.settled
        present = ~np.isnan(layers[: AVERAGE + 1])
        settled = 2 * present[AVERAGE].sum(axis=1) > present[READING].sum(axis=1)
        # A bias corrects the evidence, so it shrinks with it.
        share = present[READING].sum(axis=1, keepdims=True) / self._parameters.gauge.known.sum()
        hypotheses, which = self._hypotheses, settled.astype(int)
        weights = np.array([each.weights for each in both])[which]
        biases = np.array([hypotheses.states @ each.biases for each in both])[which]
        logits = np.einsum("sf,fsh->sh", weights, evidence) + share * biases
        switching = np.where(starts, 1, np.array([each.switching for each in both])[which])
        persistence = np.array([each.persistence for each in both])[which]
        return carry(logits, switching, persistence, hypotheses.prior, self._belief)[0]

    def _lead(self, beliefs: Floats) -> int:
        """Take the beliefs on, as far as the hypotheses hold; returns how many steps that is."""
        members, best = self._hypotheses.members, beliefs.argmax(axis=1)
        count = len(beliefs)
        changed = (best != members.index(self._leader)) & (beliefs.max(axis=1) > _LEAD)
        if len(self._layout.sizes) > 1 and changed.any():
            count = int(changed.argmax()) + 1
            self._follow(
                members[best[count - 1]], dict(zip(members, beliefs[count - 1], strict=True))
            )
        else:
            self._belief = beliefs[-1]
        self._leaders += [members[index] for index in best[:count]]
        return count

    def _follow(self, leader: Hypothesis, beliefs: dict[Hypothesis, float]) -> None:
        self._leader = leader
        self._hypotheses = self._compiled(around(leader, self._parameters, self._layout))
        self._belief = self._hypotheses.belief_from(beliefs)

    def _healthy(self, baseline: Floats, modes: Ints) -> Floats:
        """[(expected, spread), step, sensor], in the likeliest healthy mode."""
        gauge, columns = self._parameters.gauge, self._layout.evidence
        health = self._parameters.forms[self._parameters.judges[0]].health
        sds = np.sqrt(health.covariances.diagonal(0, 1, 2))
        both = np.array([health.means[modes], sds[modes]]) * gauge.baseline.noise
        both[0] += baseline
        shown = gauge.known & ~columns.discrete
        result = np.full((2, len(modes), len(self._spec.sensors)), np.nan)
        result[:, :, columns.sensor[shown]] = both[:, :, shown]
        return result

    def _take_over(self, previous: "LearnedTracker") -> None:
        """Windows and beliefs carry over by name, so that a new model starts with no dip."""
        old, new = previous._layout, self._layout
        values, history, starts = previous._recent
        self._history.state = moved(previous._history.state, old.points.keys, new.points.keys, 0)
        history = moved(history, old.points.keys, new.points.keys, 1)
        self._see(moved(values, old.evidence.keys, new.evidence.keys, np.nan), history, starts)
        self._log_odds = previous._log_odds
        places = {new.keys[state]: state for state in self._parameters.states}
        beliefs = {
            tuple(sorted(places[old.keys[state]] for state in each)): float(belief)
            for each, belief in zip(previous._hypotheses.members, previous._belief, strict=True)
            if all(old.keys[state] in places for state in each)
        }
        leader = [
            places[old.keys[state]] for state in previous._leader if old.keys[state] in places
        ]
        self._follow(tuple(sorted(leader)), beliefs)
