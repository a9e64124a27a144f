"""Belief in each labelled condition, given that the engine is in one of them."""

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.patterns.calibration import carry
from benchwatch_bn.diagnosis.patterns.forms import Patterns, is_settled, layers_of, prior_of
from benchwatch_bn.features.windows import READING, Inputs


class PatternTracker:
    def __init__(self, layout: Layout, patterns: Patterns) -> None:
        self._patterns, self._inputs = patterns, Inputs(len(patterns.calm))
        self._scorers = [form.scorer(len(patterns.conditions)) for form in patterns.forms]
        self._belief = self._prior = prior_of(len(patterns.conditions))
        self.conditions = patterns.conditions
        self.states = layout.membership(patterns.conditions)

    def believe(self, departures: Floats, starts: Flags) -> Floats:
        """[step, condition]"""
        patterns = self._patterns
        self._layers = layers = layers_of(self._inputs, departures, starts, patterns.calm)
        both, which = (patterns.settling, patterns.settled), is_settled(layers).astype(int)
        logits = self._pooled(layers, which)
        # A bias corrects the evidence, so it shrinks with it.
        share = (~np.isnan(layers[READING])).mean(axis=1, keepdims=True)
        logits += share * np.array([self.states @ each.biases for each in both])[which]
        switching = np.where(starts, 1, np.array([each.switching for each in both])[which])
        persistence = np.array([each.persistence for each in both])[which]
        beliefs = carry(logits, switching, persistence, self._prior, self._belief)[0]
        self._belief = beliefs[-1] if len(beliefs) else self._belief
        return beliefs

    def support(self, row: int, hidden: Flags) -> Floats:
        """[case, condition]: the evidence at a row of the last block, with [case, sensor] hidden."""
        layers = self._layers[:, row, None]
        which = is_settled(layers).astype(int).repeat(len(hidden))
        return self._pooled(np.where(hidden, np.nan, layers), which)

    def _pooled(self, layers: Floats, which: Floats) -> Floats:
        patterns, pooled = self._patterns, np.zeros((len(which), len(self._prior)))
        weights = np.array([patterns.settling.weights, patterns.settled.weights])[which]
        for form, scorer, weight in zip(patterns.forms, self._scorers, weights.T, strict=True):
            pooled += weight[:, None] * form.evidence(scorer, layers[form.layer])
        return pooled
