"""How long to wait before connecting again."""

import random

_FIRST_DELAY, _LONGEST_DELAY = 0.1, 5.0
_SHORT_LIFE = 3 * _LONGEST_DELAY  # a rival with the same back-off returns within this
_DROPS_OF_A_TAKEOVER = 3


class Backoff:
    def __init__(self) -> None:
        self._failures = 0
        self._rapid_drops = 0

    def failed(self) -> None:
        self._failures += 1
        self._rapid_drops = 0

    def dropped(self, lifetime: float) -> None:
        self._failures = 0
        self._rapid_drops = self._rapid_drops + 1 if lifetime < _SHORT_LIFE else 0

    @property
    def suspects_takeover(self) -> bool:
        return self._rapid_drops >= _DROPS_OF_A_TAKEOVER

    def delay(self) -> float:
        if not self._failures and not self.suspects_takeover:
            return 0.0  # a broker that is restarting refuses this, which tells it from a takeover
        doublings = min(self._failures + self._rapid_drops, 10)
        return min(_FIRST_DELAY * 2.0**doublings, _LONGEST_DELAY) * random.uniform(0.5, 1)
