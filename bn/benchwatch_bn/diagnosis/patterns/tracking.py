"""Belief in each labelled condition, given that the engine is in one of them."""

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.patterns.calibration import carry
from benchwatch_bn.diagnosis.patterns.forms import Patterns, is_settled, layers_of, prior_of
from benchwatch_bn.diagnosis.strangeness import Strangeness
from benchwatch_bn.features.windows import READING, Inputs


class PatternTracker:
    def __init__(self, layout: Layout, patterns: Patterns) -> None:
        self._patterns, self._inputs = patterns, Inputs(len(patterns.calm))
        self._scorers = [form.scorer(len(patterns.conditions)) for form in patterns.forms]
        self._belief = self._prior = prior_of(len(patterns.conditions))
        self._strangeness = Strangeness()
        self.conditions = patterns.conditions
        self.states = layout.membership(patterns.conditions)

    def believe(self, departures: Floats, starts: Flags) -> tuple[Floats, Floats]:
        """[step, condition]; and by step, that the fault believed has lately not fitted at all."""
        patterns = self._patterns
        self._layers = layers = layers_of(self._inputs, departures, starts, patterns.calm)
        both, which = (patterns.settling, patterns.settled), is_settled(layers).astype(int)
        logits, strange = self._pooled(layers, which)
        # A bias corrects the evidence, so it shrinks with it.
        share = (~np.isnan(layers[READING])).mean(axis=1, keepdims=True)
        logits += share * np.array([self.states @ each.biases for each in both])[which]
        switching = np.where(starts, 1, np.array([each.switching for each in both])[which])
        persistence = np.array([each.persistence for each in both])[which]
        beliefs = carry(logits, switching, persistence, self._prior, self._belief)[0]
        self._belief = beliefs[-1] if len(beliefs) else self._belief
        return beliefs, self._strangeness.follow((beliefs * strange).sum(axis=1), starts)

    def explain(self, row: int, states: Ints) -> Floats:
        """[sensor]: what it adds, at a row of the last block, for these states against health."""
        layers, named = self._layers[:, row, None], self.states[:, states].any(axis=1)
        hidden = np.eye(layers.shape[2] + 1, layers.shape[2], -1, bool)
        which = is_settled(layers).astype(int).repeat(len(hidden))
        pooled = self._pooled(np.where(hidden, np.nan, layers), which)[0]
        lead = pooled[:, np.where(named, pooled[0], -np.inf).argmax()] - pooled[:, 0]
        return np.asarray(lead[0] - lead[1:])

    def _pooled(self, layers: Floats, which: Ints) -> tuple[Floats, Flags]:
        patterns, pooled = self._patterns, np.zeros((len(which), len(self._prior)))
        weights = np.array([patterns.settling.weights, patterns.settled.weights])[which]
        strange = np.zeros(pooled.shape, bool)
        for place, (form, scorer) in enumerate(zip(patterns.forms, self._scorers, strict=True)):
            evidence, misfit = form.evidence(scorer, layers[form.layer])
            pooled += weights[:, place, None] * evidence
            strange |= misfit > patterns.limits[place]
        return pooled, strange
