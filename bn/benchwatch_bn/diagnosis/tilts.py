"""How a residual changes with the reading expected. A leak's does; a gain error's does not.

A sensor's *tilt* is the recent slope of its residual against its expectation. It tells apart
labelled faults whose mean shifts are alike.
"""

from dataclasses import dataclass

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints, kernel

SPAN = 300.0  # steps
_LEAST_VARIETY = 0.05  # of the expectation's usual variance: at a steady point nothing tilts
_CLEAR = 3.0  # standard deviations, from which a fault's tilt counts
_SLACK = 0.3  # as a share of the tilt
_MOST_AGAINST, _MOST_FOR = -8.0, 4.0  # nats


@dataclass(frozen=True)
class Tilts:
    spread: Floats  # [sensor]; of its expectation
    noise: Floats  # [sensor]; the variance of a tilt that no fault makes

    def support(self, expected: Floats, tilts: Floats) -> Floats:
        """[step, cause]: nats for causes that expect these [cause, sensor] tilts, against none."""
        support = np.zeros((len(tilts), len(expected)))
        for cause, sensor in np.argwhere(expected):
            seen, mean = tilts[:, 0, sensor], tilts[:, 1, sensor] * expected[cause, sensor]
            noise = self.noise[sensor]
            wider = noise + (_SLACK * mean) ** 2
            # Other faults tilt a little too, so having none is given heavy tails.
            none = -2 * np.log1p(seen**2 / (3 * noise))
            support[:, cause] -= ((seen - mean) ** 2 / wider + np.log(wider / noise)) / 2 + none
        return support.clip(_MOST_AGAINST, _MOST_FOR)


def fit_tilts(
    residuals: Floats, expected: Floats, starts: Flags, condition: Ints
) -> tuple[Tilts, Floats]:
    """Also each condition's own tilts, [condition, sensor]; 0 where they are not clear."""
    spread = expected[condition == 0].std(axis=0) + 1e-6 * np.abs(expected).max(axis=0) + 1e-30
    starts = starts | (np.diff(condition, prepend=0) != 0)
    tilts = tilts_of(residuals, expected / spread, starts, no_tilts(len(spread)))
    groups = [tilts[condition == each] for each in range(condition.max() + 1)]
    squares = np.array([(own[:, 0] ** 2).mean(axis=0) for own in groups])
    # Most faults tilt few sensors, so theirs show what another run may do.
    noise = np.maximum(4 * squares[0], np.quantile(squares, 0.5, axis=0, method="lower")) + 0.01
    means = np.array(
        [own[:, 0].sum(axis=0) / (own[:, 1].sum(axis=0) + SPAN / 10) for own in groups]
    )
    return Tilts(spread, noise), means * (means**2 > _CLEAR**2 * noise)


def no_tilts(sensors: int) -> Floats:
    return np.zeros((5, sensors))


@kernel
def tilts_of(residuals: Floats, expected: Floats, starts: Flags, sums: Floats) -> Floats:
    """[step, (tilt, the share of it that can show), sensor]. `sums`, from `no_tilts`, moves on."""
    tilts = np.zeros((len(starts), 2, residuals.shape[1]))
    for step in range(len(starts)):
        for i in range(residuals.shape[1]):
            x, y = expected[step, i], residuals[step, i]
            for row, value in enumerate((1.0, x, y, x * x, x * y)):
                kept = 0.0 if starts[step] else sums[row, i] * (1 - 1 / SPAN)
                sums[row, i] = kept + (0.0 if np.isnan(y) else value / SPAN)
            if sums[0, i] > 0:
                variety = max(sums[3, i] - sums[1, i] ** 2 / sums[0, i], 0.0)
                together = sums[4, i] - sums[1, i] * sums[2, i] / sums[0, i]
                tilts[step, 0, i] = together / (variety + _LEAST_VARIETY)
                tilts[step, 1, i] = variety / (variety + _LEAST_VARIETY)
    return tilts
