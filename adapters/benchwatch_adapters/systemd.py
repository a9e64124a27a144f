"""systemd's notify protocol, as sd_notify(3) and sd_watchdog_enabled(3) describe it."""

import math
import os
import socket
from collections.abc import Mapping

import structlog

log = structlog.get_logger()


class Notifier:
    """Tells the service manager how we are. Without one in `environment` it does nothing."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        address = environment.get("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        watched = environment.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        timeout = int(environment.get("WATCHDOG_USEC", 0)) / 1e6 if watched else 0
        self._feed_interval = timeout / 4 or math.inf
        self._last_fed = -math.inf

    def ready(self) -> None:
        self._send("READY=1")

    def reloading(self, monotonic: float) -> None:
        self._send(f"RELOADING=1\nMONOTONIC_USEC={monotonic * 1e6:.0f}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def status(self, text: str) -> None:
        # A line break would start another assignment.
        self._send(f"STATUS={' '.join(text.split())[:500]}")

    def feed_watchdog(self, monotonic: float) -> None:
        """Call it as often as you like, but only from the work that must not hang."""
        if monotonic - self._feed_interval > self._last_fed:
            self._last_fed = monotonic
            self._send("WATCHDOG=1")

    def _send(self, message: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)
        except OSError as error:
            log.warning("notify_failed", cause=error.strerror)
