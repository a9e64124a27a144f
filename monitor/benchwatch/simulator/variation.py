"""What differs unseen: from minute to minute, from day to day and from engine to engine."""

from zlib import crc32

import numpy as np

from benchwatch_bn.arrays import Floats

KNOTS = 20_011  # a drift repeats after this many of its time scale
TOLERANCE = 0.04


class Drifts:
    """Slow random signals by name. Each is a function of time alone, so it goes on overnight."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._knots: dict[str, Floats] = {}

    def __call__(self, times: Floats, name: str, seconds: float) -> Floats:
        """Straight lines between standard normal values that lie `seconds` apart."""
        if name not in self._knots:
            self._knots[name] = _random(self._seed, name).normal(size=KNOTS)
        places = times / seconds
        near = np.arange(int(places[0]), int(places[-1]) + 2)
        return np.asarray(np.interp(places, near, self._knots[name][near % KNOTS]))


def tolerance(sister: int, part: str) -> float:
    """1 on the reference engine, number 0. Each part of a sister is larger or smaller."""
    if not sister:
        return 1.0
    return float(1 + TOLERANCE * _random(sister, part).choice((-1, 1)))


def _random(seed: int, name: str) -> np.random.Generator:
    return np.random.default_rng([seed, crc32(name.encode())])
