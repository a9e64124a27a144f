"""The daemon's log: structured lines on stderr, at a rate that a flood cannot raise."""

import logging
import time
from collections.abc import Callable

import structlog
from structlog.typing import EventDict, Processor

BURST = 10  # lines of one kind
REFILL = 10.0  # seconds for each further line


class Throttle:
    """A token bucket for each kind of line. The next line to pass says how many did not."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._buckets: dict[tuple[object, ...], tuple[float, float, int]] = {}

    def __call__(self, _logger: object, _level: str, line: EventDict) -> EventDict:
        # These fields come from the code or the config, so the kinds are few.
        kind = line["event"], line.get("kind"), line.get("alarm"), line.get("part")
        now = self._clock()
        tokens, then, suppressed = self._buckets.get(kind, (BURST, now, 0))
        tokens = min(BURST, tokens + (now - then) / REFILL)
        if tokens < 1:
            self._buckets[kind] = tokens, now, suppressed + 1
            raise structlog.DropEvent
        self._buckets[kind] = tokens - 1, now, 0
        return {**line, "suppressed": suppressed} if suppressed else line


def configure_logging(level: str = "info", *, as_json: bool = False) -> None:
    """For a command to call. Both forms escape control characters in a payload's text."""
    render: Processor = (
        structlog.processors.JSONRenderer()
        if as_json
        else structlog.dev.ConsoleRenderer(
            colors=False,
            pad_event_to=0,
            sort_keys=False,
            repr_native_str=True,
            exception_formatter=structlog.dev.plain_traceback,
        )
    )
    # Unlike print, a logging handler survives a log file on a full disk.
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    logging.getLogger("benchwatch").setLevel(level.upper())
    structlog.configure(
        processors=[
            Throttle(),
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: logging.getLogger("benchwatch"),
    )
