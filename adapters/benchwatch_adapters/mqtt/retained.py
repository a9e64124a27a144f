"""State that the broker should hold: the latest payload of each topic."""

from collections.abc import Callable

from benchwatch_adapters.mqtt.link import PendingCodes

Send = Callable[[str, bytes, int], PendingCodes]

MAX_UNDER_WAY = 8 << 20  # bytes
_OVERHEAD = 1000  # bytes that a queued message costs beyond its payload


class RetainedState:
    """The latest payload wins, so a slow broker builds no backlog.

    At QoS 1 one message a topic is under way. At QoS 0 each is sent while the socket keeps up.
    """

    def __init__(self) -> None:
        self.latest: dict[str, tuple[bytes, int]] = {}
        self.under_way: dict[str, PendingCodes] = {}  # the last one sent
        self._bytes = 0
        self._overtaken: set[str] = set()
        self._send: Send | None = None

    def set(self, topic: str, payload: bytes, qos: int) -> None:
        self.latest[topic] = payload, qos
        self.refresh(topic)

    def attach(self, send: Send | None) -> None:
        """Send everything on a new connection, or with None wait for one."""
        self._send = send
        self.under_way.clear()
        self._overtaken.clear()
        for topic in sorted(self.latest, key=lambda topic: self.latest[topic][1]):  # QoS 0 first
            self.refresh(topic)

    def refresh(self, topic: str) -> None:
        payload, qos = self.latest[topic]
        if topic in self.under_way and (qos or self._bytes > MAX_UNDER_WAY):
            self._overtaken.add(topic)
        elif self._send is not None:
            self._overtaken.discard(topic)
            size = len(payload) + _OVERHEAD
            self._bytes += size
            answer = self.under_way[topic] = self._send(topic, payload, qos)
            answer.add_done_callback(lambda _: self._settle(topic, answer, size))

    def _settle(self, topic: str, answer: PendingCodes, size: int) -> None:
        self._bytes -= size
        if self.under_way.get(topic) is answer:
            del self.under_way[topic]
            if topic in self._overtaken:
                self.refresh(topic)
