"""A stream of departures, weighed against every cause. It carries the filters between blocks."""

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.filtering import Beliefs, believe, fresh_state
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.noise import conditions_of
from benchwatch_bn.diagnosis.residuals import residuals_of
from benchwatch_bn.diagnosis.scoring import Parameters
from benchwatch_bn.diagnosis.tilts import no_tilts, tilts_of
from benchwatch_bn.features.maps import Expectation


class Stream:
    def __init__(self, layout: Layout, parameters: Parameters, weighs: bool = True) -> None:
        self._weighs = weighs
        self._parameters, self.catalogue = parameters, parameters.catalogue(layout)
        self.state = fresh_state(self.catalogue.causes)
        self._sums = no_tilts(len(layout.evidence))
        self._last: Expectation | None = None

    def open_with(self, beliefs: Floats) -> None:
        """[cause]: what is believed as the next run starts."""
        self.state.opening[:] = beliefs

    def believe(
        self, departures: Floats, history: Floats, expected: Expectation, starts: Flags
    ) -> Beliefs:
        parameters, last = self._parameters, self._last or expected
        before = Expectation(
            *(np.concatenate([a[:1], b])[:-1] for a, b in zip(last, expected, strict=True))
        )
        if len(starts):
            self._last = Expectation(*(part[-1:] for part in expected))
        scales = parameters.noise.scales(
            conditions_of(parameters.maps.basis, history), expected, before
        )
        support = self._support(departures, expected, starts)
        return believe(
            self.catalogue.causes,
            parameters.graph,
            self.state,
            departures,
            scales,
            support,
            starts,
            self._weighs,
        )

    def _support(self, departures: Floats, expected: Expectation, starts: Flags) -> Floats:
        """[step, cause]: the nats that the residuals' tilts add."""
        if (tilts := self._parameters.tilts) is None:
            return np.zeros((len(starts), len(self.catalogue.tilts)))
        residuals = residuals_of(self._parameters.graph, departures, np.nan_to_num(departures))
        seen = tilts_of(residuals, expected.values / tilts.spread, starts, self._sums)
        return tilts.support(self.catalogue.tilts, seen)
