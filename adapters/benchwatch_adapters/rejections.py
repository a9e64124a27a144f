"""Why a payload, or one reading in it, could not be read."""

import reprlib
from typing import Literal

from benchwatch_bn.errors import InputError

# Few and fixed, because each becomes a metric label.
RejectionCause = Literal[
    "too_large",
    "too_deep",
    "malformed",
    "missing_field",
    "bad_value",
    "unknown_state",
    "bad_time",
    "retained",
    "ambiguous_topic",
    "unknown_alias",
    "sequence_gap",
]


class PayloadError(InputError):
    def __init__(self, cause: RejectionCause, detail: str) -> None:
        super().__init__(detail)
        self.cause: RejectionCause = cause
        self.channel: int | None = None

    def about(self, channel: int) -> "PayloadError":
        self.channel = channel
        return self


def shown(raw: object) -> str:
    """A stranger's value, cut short enough for a log line."""
    return reprlib.repr(raw)
