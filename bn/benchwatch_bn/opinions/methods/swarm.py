"""Swarm searches. Each minimises a cost, and stops early once its time is up."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from benchwatch_bn.arrays import Floats

Clock = Callable[[], float]
Cost = Callable[[Floats], float]
Expired = Callable[[], bool]


@dataclass(frozen=True)
class Budget:
    """Time for one search, as in `Budget(60, time.monotonic)`."""

    seconds: float
    clock: Clock

    def start(self) -> Expired:
        end = self.clock() + self.seconds
        return lambda: self.clock() >= end


class Particles:
    """Particles within bounds, each remembering its best place. The first is always tried."""

    def __init__(
        self, cost: Cost, start: Floats, bounds: tuple[Floats | float, ...], expired: Expired
    ) -> None:
        self._cost, self._bounds, self._expired = cost, bounds, expired
        self.places, self.speeds = start, np.zeros_like(start)
        self.own_best, self.own_costs = start.copy(), np.full(len(start), np.inf)
        self.move_to(start)

    @property
    def best(self) -> Floats:
        best: Floats = self.own_best[self.own_costs.argmin()].copy()
        return best

    def move_to(self, places: Floats) -> None:
        self.places = np.clip(places, self._bounds[0], self._bounds[1])
        for i, place in enumerate(self.places):
            if (cost := self._cost(place)) < self.own_costs[i]:
                self.own_best[i], self.own_costs[i] = place, cost
            if self._expired():
                return

    def fly(self, inertia: float, own_pull: Floats, swarm_pull: Floats, limit: float) -> None:
        """v ← ω·v + a·(own best − x) + b·(swarm best − x), within ±limit; x ← x + v."""
        pull = own_pull * (self.own_best - self.places) + swarm_pull * (self.best - self.places)
        self.speeds = np.clip(inertia * self.speeds + pull, -limit, limit)
        self.move_to(self.places + self.speeds)


def frequency_swarm(cost: Cost, start: Floats, seed: int, expired: Expired) -> Floats:
    """Frequency-modulated swarm: 30 particles, 1,000 iterations, within `start` ± 5."""
    rng, shape = np.random.default_rng(seed), (30, len(start))
    places = np.vstack([start, rng.normal(start, 0.5, shape)[1:]])
    swarm = Particles(cost, places, (start - 5, start + 5), expired)
    for _ in range(1000):
        if expired():
            break
        swarm.fly(0.7, rng.random((30, 1)), 1.5 * rng.random(shape), limit=1)
        spread = np.linalg.norm(swarm.places - swarm.places.mean(axis=0), axis=1).mean()
        if spread / (10 * np.sqrt(len(start))) < 1e-4:
            swarm.move_to(swarm.best + rng.normal(0, 0.01, shape) * (rng.random((30, 1)) < 0.5))
    return swarm.best


def integer_swarm(
    cost: Callable[..., float],
    start: tuple[int, ...],
    low: int,
    high: int,
    seed: int,
    expired: Expired,
) -> tuple[int, ...]:
    """20 particles over whole numbers, for 30 iterations or until 5 bring nothing."""
    rng, shape, cached = np.random.default_rng(seed), (20, len(start)), cache(cost)
    places = np.vstack([start, rng.uniform(low, high, shape)[1:]])
    swarm = Particles(lambda place: cached(*map(round, place)), places, (low, high), expired)
    idle = 0
    for rate in np.linspace(0.9, 0.5, 30):
        if idle == 5 or expired():
            break
        before = swarm.own_costs.min()
        swarm.fly(rate, rate * rng.random(shape), rate * rng.random(shape), limit=12)
        idle = 0 if swarm.own_costs.min() < before else idle + 1
    return tuple(map(round, swarm.best))


class FishSchool:
    """Artificial fish swarm on a line. More food is less cost, which is cached on a grid."""

    FISH, ITERATIONS, TRIES = 10, 10, 10
    SIGHT, STEP, CROWDING, GRID = 1.0, 0.3, 0.618, 0.05

    def __init__(
        self, cost: Callable[[float], float], low: float, high: float, seed: int, expired: Expired
    ) -> None:
        self._cost, self._low, self._high, self._expired = cost, low, high, expired
        self._rng = np.random.default_rng(seed)
        self._seen: dict[int, float] = {}

    def search(self, start: float) -> float:
        """The best point seen; `start` is tried first, and wins ties."""
        school = [self._bounded(start), *self._rng.uniform(self._low, self._high, self.FISH - 1)]
        for place in school:
            self._taste(place)
        for turn in range(self.ITERATIONS * self.FISH):
            if self._expired():
                break
            i = turn % self.FISH
            school[i] = self._swim(school[i], school[:i] + school[i + 1 :])
            self._taste(school[i])
        return min(self._seen, key=self._seen.__getitem__) * self.GRID

    def _bounded(self, place: float) -> float:
        return min(max(place, self._low), self._high)

    def _taste(self, place: float) -> float:
        cell = round(place / self.GRID)
        if cell not in self._seen and not (self._seen and self._expired()):
            self._seen[cell] = self._cost(cell * self.GRID)
        return self._seen.get(cell, np.inf)

    def _swim(self, place: float, others: list[float]) -> float:
        direction = np.sign(self._target(place, others) - place)
        return self._bounded(place + direction * self._rng.random() * self.STEP)

    def _target(self, place: float, others: list[float]) -> float:
        """Swarm to the neighbours' centre or follow their best; failing both, forage."""
        own, near = self._taste(place), [x for x in others if abs(x - place) <= self.SIGHT]
        if near and len(near) / self.FISH < self.CROWDING:
            target = min([sum(near) / len(near), *near], key=self._taste)
            if self._taste(target) < own:
                return target
        tries = place + self._rng.uniform(-self.SIGHT, self.SIGHT, self.TRIES)
        better = (x for x in map(self._bounded, tries) if self._taste(x) < own)
        return next(better, place + self._rng.uniform(-self.SIGHT, self.SIGHT))
