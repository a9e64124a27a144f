"""The bounded queue of readings between the network thread and the event loop."""

import asyncio
import threading
from collections import deque

from benchwatch_adapters.mqtt.messages import INTERRUPTION, Message

MAX_MESSAGES = 100_000
MAX_BYTES = 32 << 20
BATCH_MESSAGES = 5_000
BATCH_BYTES = 1 << 20


class Inbox:
    """Holds messages as they were read, many at a time. When full, it drops the oldest."""

    def __init__(self) -> None:
        self.waiting = 0
        self._bytes = 0
        self._reads: deque[tuple[list[Message], int]] = deque()
        self._has_dropped = False  # since the last `take`
        self._lock = threading.Lock()
        self._waiter: asyncio.Future[None] | None = None

    def put(self, messages: list[Message], size: int) -> int:
        """Called from any thread. Returns the number of messages dropped to make room."""
        dropped = 0
        with self._lock:
            for start in range(0, len(messages), BATCH_MESSAGES):
                part = messages[start : start + BATCH_MESSAGES]
                share = size * len(part) // len(messages)
                self._reads.append((part, share))
                self.waiting += len(part)
                self._bytes += share
            while self.waiting > MAX_MESSAGES or self._bytes > MAX_BYTES:
                dropped += sum(message.topic != INTERRUPTION for message in self._pop())
                self._has_dropped = True
            waiter, self._waiter = self._waiter, None
        if waiter is not None:
            waiter.get_loop().call_soon_threadsafe(_wake, waiter)
        return dropped

    def take(self) -> list[Message]:
        """The oldest messages: no more than can be decoded without holding up the loop."""
        batch: list[Message] = []
        with self._lock:
            floor = self._bytes - BATCH_BYTES
            while self._reads and self._bytes > floor:
                if len(batch) + len(self._reads[0][0]) > BATCH_MESSAGES:
                    break
                batch += self._pop()
            if batch and self._has_dropped:
                batch.insert(0, Message(INTERRUPTION, b"", False, batch[0].time))
                self._has_dropped = False
        return batch

    async def wait(self) -> None:
        """Return once there are messages, having let other tasks run even in a flood."""
        if self.waiting:
            await asyncio.sleep(0)
        while True:
            with self._lock:
                if self.waiting:
                    return
                waiter = self._waiter = asyncio.get_running_loop().create_future()
            await waiter

    def _pop(self) -> list[Message]:
        messages, size = self._reads.popleft()
        self.waiting -= len(messages)
        self._bytes -= size
        return messages


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)
