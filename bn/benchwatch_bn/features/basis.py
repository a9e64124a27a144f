"""The fixed functions of the operating points and their past of which every map is a sum.

They are the lags themselves, the decay of a run's start, and tanh ridges along one, two or
three lags. A function belongs to each point that it reads, so an edge is a block of columns.
"""

from dataclasses import dataclass

import numpy as np

from benchwatch_bn.arrays import Flags, Floats, Ints
from benchwatch_bn.features.history import AGE, LAGS, SILENCE

SILENT_STEPS = 5  # after which a held operating point counts as unknown
_KNOTS = {0: (0.05, 0.25, 0.5, 0.75, 0.95), 3: (0.25, 0.75), 5: (0.25, 0.75)}  # by lag; quantiles
_RIDGES_PER_PAIR, _MOST_RIDGES = 48, 160
QUICK = 3  # the lags below this follow transients; the others, heat
_LASTING = 5  # the lags from this one on span 100 steps and more
_LONG = 6  # the lags from this one on span a warm-up
_LEAST_SCALE = 0.15  # of a point's largest value
_NARROW = 1.5  # a range of less than this, scaled, has taught a map little of its slope
_FARTHEST = 1e3  # standard deviations


@dataclass(frozen=True)
class Basis:
    centre: Floats  # [point]
    scale: Floats
    low: Floats  # [lag, point]; the range seen, scaled
    high: Floats
    directions: Floats  # [lag · point, ridge]
    offsets: Floats  # [ridge]
    groups: Ints  # [function]; those of a group share a prior variance

    @property
    def reads(self) -> Flags:
        """[function, point]"""
        points = len(self.centre)
        linear = np.tile(np.eye(points, dtype=bool), (len(LAGS), 1))
        curved = self.directions.reshape(len(LAGS), points, len(self.offsets)).any(axis=0).T
        return np.vstack([np.zeros((self.first_lag, points), bool), linear, curved])

    @property
    def range(self) -> tuple[Floats, Floats]:
        """[point]: the lowest and highest readings seen."""
        return self.centre + self.scale * self.low[0], self.centre + self.scale * self.high[0]

    @property
    def first_lag(self) -> int:
        """The place of the first linear function. The constant and the start come before."""
        return len(self.groups) - sum(self.directions.shape)

    def scaled(self, history: Floats) -> Floats:
        """[step, lag, point]; the centre for a point that is unknown."""
        scaled = ((history[:, :SILENCE] - self.centre) / self.scale).clip(-_FARTHEST, _FARTHEST)
        return np.where(unknown(history)[:, None], 0, scaled)

    def functions(self, history: Floats) -> Floats:
        """[step, function]"""
        scaled = self.scaled(history)
        # Few runs are behind the weights of slow lags, so those are not extrapolated.
        scaled[:, QUICK:] = scaled[:, QUICK:].clip(self.low[QUICK:], self.high[QUICK:])
        flat = scaled.reshape(len(history), len(self.directions))
        values = np.ones((len(history), len(self.groups)))
        if len(self.centre):
            first, last = self.first_lag, self.first_lag + flat.shape[1]
            values[:, 1:first] = 2 * unseen(history)[:, -(first - 1) :]
            values[:, first:last] = flat
            # Single precision is five times as fast, and exact enough for a map.
            values[:, last:] = np.tanh((flat @ self.directions - self.offsets).astype(np.float32))
        return values

    def beyond(self, history: Floats) -> Floats:
        """[(now or lately, all along), step, point]: how far outside the range seen, scaled."""
        scaled = self.scaled(history)
        beyond = np.maximum(scaled - self.high[0], self.low[0] - scaled).clip(0)
        # Far outside a narrow range, it is the distance from its middle that counts.
        seen = self.high[0] - self.low[0]
        beyond += np.minimum(beyond, seen / 2 / (1 + (seen / _NARROW) ** 4))
        return np.array([beyond[:, :-1].max(axis=1), beyond[:, _LASTING:].min(axis=1)])


def unknown(history: Floats) -> Flags:
    """[step, point]"""
    return np.asarray(np.isnan(history[:, 0]) | (history[:, SILENCE] > SILENT_STEPS))


def unseen(history: Floats) -> Floats:
    """[step, lag]: the share of each moving average that lies before the run's start."""
    return np.asarray(np.exp(-history[:, AGE].max(axis=1, initial=0)[:, None] / (LAGS + 1e-9)))


def choose_basis(history: Floats, seed: int) -> Basis:
    """Functions that bend where the healthy steps lie."""
    points, random = history.shape[2], np.random.default_rng(seed)
    lags = np.ma.masked_array(history[:, :SILENCE], unknown(history)[:, None].repeat(SILENCE, 1))
    centre, size = lags[:, 0].mean(axis=0).filled(0), abs(lags[:, 0]).max(axis=0).filled(1)
    # A point that was held still must not make a map of its own noise.
    scale = np.maximum(lags[:, 0].std(axis=0).filled(1), _LEAST_SCALE * size + 1e-9)
    scaled = ((lags - centre) / scale).filled(0)
    sample = scaled[:: len(scaled) // 2048 + 1]

    names = ["constant", *["start"] * (len(LAGS) - 2) * (points > 0)]
    for lag in range(len(LAGS)):
        names += [
            f"{('slow' if lag < _LONG else 'long') if lag >= QUICK else min(lag, 1)} {p}"
            for p in range(points)
        ]
    directions, offsets = [], []
    for point in range(points):
        for lag, quantiles in _KNOTS.items():
            for knot in np.quantile(sample[:, lag, point], quantiles):
                directions.append(np.zeros((len(LAGS), points)))
                directions[-1][lag, point] = slope = 1.5 if lag else 2.0
                offsets.append(slope * knot)
                names.append(f"{'slowcurve' if lag else 'curve'} {point}")
    for ridge in range(min(_RIDGES_PER_PAIR * points * (points - 1) // 2, _MOST_RIDGES)):
        read = random.choice(points, min(points, 2 + ridge % 2), replace=False)
        span = ((0, 1), (0, 1), (0, QUICK), (QUICK - 1, len(LAGS) - 1))[ridge // 2 % 4]
        directions.append(np.zeros((len(LAGS), points)))
        directions[-1][random.integers(*span, len(read)), read] = random.normal(size=len(read))
        offsets.append(np.vdot(directions[-1], sample[int(random.random() * len(sample))]))
        names.append(f"ridge {span}")
    return Basis(
        centre,
        scale,
        scaled.min(axis=0),
        scaled.max(axis=0),
        np.ascontiguousarray(np.reshape(directions, (len(offsets), len(LAGS) * points)).T),
        np.array(offsets),
        np.unique(names, return_inverse=True)[1],
    )
