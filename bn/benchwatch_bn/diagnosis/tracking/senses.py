"""A stream of readings as the layers that the forms score."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.baseline import Expectation, History
from benchwatch_bn.diagnosis.gauge import Gauge
from benchwatch_bn.diagnosis.inputs import WINDOW, Inputs
from benchwatch_bn.diagnosis.layout import Layout, moved


class _Steps(NamedTuple):
    values: Floats
    history: Floats
    starts: Flags


class Senses:
    def __init__(self, layout: Layout, gauge: Gauge) -> None:
        self._layout, self._gauge = layout, gauge
        self._history, self._inputs = History(len(layout.points)), Inputs(len(layout.evidence))
        self._silent = np.zeros((1, len(layout.points)), bool)
        self._recent = _Steps(
            np.empty((0, len(layout.evidence))), self._history.none, np.empty(0, bool)
        )

    def see(
        self, readings: Floats, starts: Flags, history: Floats | None
    ) -> tuple[Floats, Expectation]:
        """[layer, step, sensor], and what health would read."""
        if history is None:
            history = self._history.follow(self._layout.points.encode(readings), starts)
        return self._layers(_Steps(self._layout.evidence.encode(readings), history, starts))

    def take_over(self, previous: "Senses") -> None:
        """Fill the windows with the steps that `previous` saw last, as this gauge sees them."""
        old, new, (values, history, starts) = previous._layout, self._layout, previous._recent
        self._history.state = moved(previous._history.state, old.points.keys, new.points.keys, 0)
        values = moved(values, old.evidence.keys, new.evidence.keys, np.nan)
        self._layers(_Steps(values, moved(history, old.points.keys, new.points.keys, 1), starts))

    def _layers(self, steps: _Steps) -> tuple[Floats, Expectation]:
        joined: Iterable[Any] = zip(self._recent, steps, strict=True)
        self._recent = _Steps(*(np.concatenate([a, b[-WINDOW:]])[-WINDOW:] for a, b in joined))
        expected = self._gauge.baseline.expect(steps.history)
        # Departures jump when an operating point falls silent or returns: no window spans that.
        silent = np.concatenate([self._silent, expected.silent])
        self._silent, breaks = silent[-1:], steps.starts | np.diff(silent, axis=0).any(axis=1)
        departures = self._gauge.departures(steps.values, expected)
        return self._gauge.layers(self._inputs, departures, breaks), expected
