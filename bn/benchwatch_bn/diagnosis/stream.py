"""A stream of departures, weighed against every cause. It carries the filters between blocks."""

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.filtering import Beliefs, Steps, believe, fresh_state
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.noise import conditions_of, usual_jumps
from benchwatch_bn.diagnosis.residuals import residuals_of
from benchwatch_bn.diagnosis.restlessness import no_unrest, unrest_of
from benchwatch_bn.diagnosis.scoring import Parameters
from benchwatch_bn.diagnosis.tilts import no_tilts, tilts_of
from benchwatch_bn.features.maps import Expectation


class Stream:
    """Unless it `weighs`, it only estimates the shifts."""

    def __init__(self, layout: Layout, parameters: Parameters, weighs: bool = True) -> None:
        self._parameters, self._weighs = parameters, weighs
        self.catalogue = parameters.catalogue(layout)
        self.state = fresh_state(self.catalogue.causes)
        self._sums, self._unrest = no_tilts(len(layout.evidence)), no_unrest(len(layout.evidence))

    def believe(
        self, departures: Floats, history: Floats, expected: Expectation, starts: Flags
    ) -> tuple[Beliefs, Floats]:
        """Also each sensor's unrest."""
        parameters, causes = self._parameters, self.catalogue.causes
        conditions = conditions_of(parameters.maps.basis, history)
        scales = parameters.noise.scales(conditions, expected)
        residuals = residuals_of(parameters.graph, departures, np.nan_to_num(departures))
        support = np.zeros((len(starts), len(causes.priors)))
        if tilts := parameters.tilts:
            seen = tilts_of(residuals, expected.values / tilts.spread, starts, self._sums)
            support = tilts.support(self.catalogue.tilts, seen)
        steps = Steps(np.ascontiguousarray(departures), scales, support, starts)
        beliefs = believe(causes, parameters.graph, self.state, steps, self._weighs)
        # A missing parent leaves its own noise in the residual.
        residuals[
            residuals_of(parameters.graph, 0 * residuals, 1.0 * np.isnan(departures)) != 0
        ] = np.nan
        return beliefs, unrest_of(residuals, usual_jumps(scales), starts, self._unrest)
