"""An edge node's message numbers, which wrap from 255 to 0."""

REORDER_TIMEOUT = 2.0  # seconds


class Sequence:
    def __init__(self) -> None:
        self._newest: int | None = None
        self._awaited: dict[int, float] = {}  # since when
        self._birth: int | None = None  # the place of a 0 that a jump passed over

    def place(self, seq: int, now: float) -> int:
        """The message's place in an endless count."""
        if self._newest is None:
            self._newest = seq - 1
        behind = (self._newest - seq) % 256
        is_late = behind < 128 and self._awaited.pop(self._newest - behind, None) is not None
        if is_late or not behind:
            return self._newest - behind
        # Any other number is taken as ahead: after an outage it can be anything.
        place = self._newest + 256 - behind
        if len(self._awaited) < 256:
            self._awaited |= dict.fromkeys(range(self._newest + 1, place), now)
        # A birth restarts the count, so it shows as a jump over 0. One lost message is no jump.
        if place - self._newest > 2 and self._newest < place - place % 256 < place:
            self._birth = place - place % 256
            self._awaited[self._birth] = now
        self._newest = place
        return place

    @property
    def awaits_birth(self) -> bool:
        """Whether one of the missing messages may have been the node's birth."""
        return self._birth in self._awaited

    def lost(self, now: float) -> list[int]:
        return [place for place, since in self._awaited.items() if now - since > REORDER_TIMEOUT]

    def take_lost(self, now: float) -> int:
        """How many messages have been awaited for too long. Each is told of once."""
        lost = self.lost(now)
        for place in lost:
            del self._awaited[place]
        return len(lost)
