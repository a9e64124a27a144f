"""State that the broker should hold: the latest payload of each topic."""

from collections.abc import Callable

from benchwatch_adapters.mqtt.link import Answer

Send = Callable[[str, bytes, int], Answer]


class RetainedState:
    """At most one message a topic is under way, so a slow broker builds no backlog."""

    def __init__(self) -> None:
        self.latest: dict[str, tuple[bytes, int]] = {}
        self.under_way: dict[str, Answer] = {}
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
        for topic in self.latest:
            self.refresh(topic)

    def refresh(self, topic: str) -> None:
        if topic in self.under_way:
            self._overtaken.add(topic)
        elif self._send is not None:
            answer = self.under_way[topic] = self._send(topic, *self.latest[topic])
            answer.add_done_callback(lambda _: self._settle(topic, answer))

    def _settle(self, topic: str, answer: Answer) -> None:
        if self.under_way.get(topic) is answer:
            del self.under_way[topic]
            if topic in self._overtaken:
                self._overtaken.remove(topic)
                self.refresh(topic)
