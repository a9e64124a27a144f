"""Notice when the readings are plainly healthy again after a fault."""

import math

from benchwatch_bn.arrays import Flags, Floats

FAULTY, HEALTHY = 0.9, 0.2  # on the likeliest of the faults and `unexplained`
STEPS = 20  # fewer than a gap, for which the trainer holds back an open label's newest cases


class Recovery:
    def __init__(self, faulty_at: float) -> None:
        self._faulty_at = faulty_at
        self._since, self._steps = math.inf, 0

    def follow(self, times: Floats, worst: Floats, alarming: Flags) -> list[tuple[float, float]]:
        """For each recovery that holds in these steps: its start, and the last faulty time.

        `worst` is the highest probability of a fault or `unexplained`. Their alarms outlast a stop.
        """
        found: dict[float, float] = {}
        for time, chance, is_alarming in zip(
            times.tolist(), worst.tolist(), alarming.tolist(), strict=True
        ):
            if is_alarming or chance >= FAULTY:
                self._faulty_at = time
            if math.isnan(chance):
                continue
            if chance > HEALTHY:
                self._since, self._steps = math.inf, 0
                continue
            self._since, self._steps = min(self._since, time), self._steps + 1
            if self._steps >= STEPS:
                found[self._since] = self._faulty_at
        return list(found.items())
