"""The account of a shift, a test or a replay. `--summary` writes it as it is, as JSON."""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from benchwatch.history.alarms import PastAlarm
from benchwatch.history.trends.forecast import Trend
from benchwatch.store.series import WORDS
from benchwatch.ui.report.scores import ReplayScores
from benchwatch_adapters.store.records import Label

NO_RECORD = "no_record"


class LabelledRange(msgspec.Struct, kw_only=True):
    start: float
    end: float | None
    faults: Mapping[str, str]
    by: str  # a person, `benchwatch`, or a labelled log
    note: str = ""
    assumed: bool = False
    commissioning: bool = False
    rezeroes: tuple[str, ...] = ()  # the sensors that took a new level
    log: str | None = None  # in a replay


class ListedEdit(msgspec.Struct, kw_only=True):
    rule: str
    parent: str
    child: str
    reason: str


class ModelChange(msgspec.Struct, kw_only=True):
    time: float
    version: int | None
    cause: str
    by: str = ""
    edits: list[ListedEdit] = []


class Summary(msgspec.Struct, kw_only=True):
    bench: str
    start: float | None
    end: float | None
    steps: int
    hours_by_state: dict[str, float]
    hours_by_verdict: dict[str, float]
    alarms: list[PastAlarm]
    labels: list[LabelledRange]
    trends: list[Trend]  # as they stood at the end
    model: int | None  # the version in use at the end
    model_changes: list[ModelChange] = []
    logs: list[str] = []
    scores: ReplayScores | None = None


def labelled_range(label: Label, log: str | None = None) -> LabelledRange:
    return replace(msgspec.convert(label, LabelledRange, from_attributes=True), log=log)


def hours_by(series: str, seconds: Mapping[str, float], unrecorded: float = 0) -> dict[str, float]:
    """From the seconds under each name such as `state:idle`."""
    hours = {word: seconds.get(f"{series}:{word}", 0) / 3600 for word in WORDS[series]}
    return hours | ({NO_RECORD: unrecorded / 3600} if unrecorded else {})
