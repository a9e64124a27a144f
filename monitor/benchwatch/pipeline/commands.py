"""The commands that MQTT, the page and the CLI all send."""

from typing import Annotated

import msgspec

from benchwatch.config.checks import check_known, naming
from benchwatch.config.convert import convert
from benchwatch.config.values import Duration
from benchwatch_adapters.timestamps import parse_time
from benchwatch_bn.errors import InputError

MAX_BYTES = 16_384
MAX_BRACKETS = 100  # which bounds its nesting
EXPIRY = 300.0  # seconds; a queued copy cannot be told from a live one in any other way
LONGEST_SHELF = 7 * 86400.0
ALL_ALARMS = "*"

Word = Annotated[str, msgspec.Meta(min_length=1, max_length=128)]
Moment = float | str  # Unix time or ISO 8601


class Command(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: Word
    time: Moment
    by: Word
    reason: Annotated[str, msgspec.Meta(max_length=2000)] = ""


class LabelCommand(Command, frozen=True, kw_only=True):
    force: bool = False  # even if that leaves too little health for a model


class AddLabel(LabelCommand, frozen=True, kw_only=True):
    faults: dict[str, str]  # required, so that a slip cannot call a fault healthy
    start: Moment | None = None  # from now
    end: Moment | None = None  # open
    replace: bool = False  # overrule all that earlier labels say in the range


class CloseLabel(LabelCommand, frozen=True, kw_only=True):
    label: Word
    end: Moment | None = None  # now


class Retract(LabelCommand, frozen=True, kw_only=True):
    label: Word


class Rezero(Command, frozen=True, kw_only=True):
    """Maintenance has moved these sensors' healthy levels."""

    sensors: Annotated[tuple[Word, ...], msgspec.Meta(min_length=1)]
    at: Moment | None = None  # now


class Confirm(Command, frozen=True, kw_only=True):
    """What was assumed to be healthy was so."""


class Rebaseline(Command, frozen=True, kw_only=True):
    """The engine was swapped."""


class Acknowledge(Command, frozen=True, kw_only=True):
    alarm: Word | Annotated[tuple[Word, ...], msgspec.Meta(min_length=1)]  # or ALL_ALARMS


class AlarmCommand(Command, frozen=True, kw_only=True):
    alarm: Word


class Shelve(AlarmCommand, frozen=True, kw_only=True):
    duration: Duration = Duration(3600)

    def __post_init__(self) -> None:
        if not 0 < self.duration <= LONGEST_SHELF:
            raise InputError("duration must be above 0 and at most 7d; or disable the alarm")


VERBS: dict[str, type[Command]] = {
    "label": AddLabel,
    "close": CloseLabel,
    "retract": Retract,
    "rezero": Rezero,
    "confirm": Confirm,
    "rebaseline": Rebaseline,
    "ack": Acknowledge,
    "shelve": Shelve,
    "unshelve": AlarmCommand,
    "disable": AlarmCommand,
    "enable": AlarmCommand,
}


def read_body(payload: bytes) -> dict[str, object]:
    if len(payload) > MAX_BYTES:
        raise InputError(f"a command may have at most {MAX_BYTES} bytes")
    if payload.count(b"[") + payload.count(b"{") > MAX_BRACKETS:
        raise InputError(f"a command may have at most {MAX_BRACKETS} opening brackets")
    try:
        return msgspec.json.decode(payload, type=dict[str, object])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"a command must be a JSON object: {error}") from None


def parse_command(verb: str, body: dict[str, object], now: float) -> Command:
    check_known(verb, VERBS, "command")
    if isinstance(body.get("id"), int):
        body = body | {"id": str(body["id"])}
    command = convert(body, VERBS[verb])
    with naming("time"):
        age = now - parse_time(command.time)
    if abs(age) > EXPIRY:
        when = f"{age:.0f} s ago" if age > 0 else f"{-age:.0f} s in the future"
        raise InputError(f"expired: it is dated {when}, and the limit is {EXPIRY:.0f} s")
    return command
