"""A config that fits a log and works unedited."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median, median_low
from typing import NamedTuple

from msgspec import to_builtins

from benchwatch.config import duration_text
from benchwatch.config.checks import RESERVED_FAULT, SHORTEST_STEP
from benchwatch.config.drafts import Names, TomlTable, render_config
from benchwatch.logs.draft_faults import fault_tables
from benchwatch.logs.survey import ColumnSurvey, survey_log
from benchwatch_adapters.logs.errors import warn
from benchwatch_adapters.logs.headings import bare, fold
from benchwatch_adapters.logs.log import Log, open_log
from benchwatch_adapters.logs.options import LogOptions
from benchwatch_adapters.payloads.json_fields import TIME_KEYS
from benchwatch_bn.errors import InputError

_ROW_NUMBERS = {"index", "unnamed_0", "row"}
_COUNTER = "a counter, index or clock"
_COUNTER_NOTE = f"Left out as {_COUNTER}: it would never come back to its healthy values."
_LIKE_LABELS = {"label", "labels", "fault", "class", "anomaly", "target", "state", "condition"}


class Request(NamedTuple):
    path: Path
    bench: str
    labels: Sequence[str] = ()
    ignore: Sequence[str] = ()
    step: float | None = None
    options: LogOptions = LogOptions()


def draft_config(request: Request, report: Callable[[float], None] = lambda _: None) -> str:
    with open_log(request.path, request.options, request.step) as log:
        labels = list(dict.fromkeys(map(log.require, request.labels)))
        ignored = {name for wanted in request.ignore for name in _ignored(log, wanted)}
        signals = [log.require(name) for name in log.signals if name not in {*labels, *ignored}]
        survey = survey_log(log, signals, labels, request.options, report)
    names = Names([RESERVED_FAULT, *TIME_KEYS])
    faults = fault_tables(names, survey, request.options)
    reasons = {
        name: _why_no_sensor(name, log.units.get(name, ""), column)
        for name, column in survey.columns.items()
    }
    kept = {name: survey.columns[name] for name, reason in reasons.items() if not reason}
    if not kept:
        raise InputError(f"{log.path} has no column of numbers, among {', '.join(log.names[:12])}")
    for name, column in survey.columns.items():
        if column.takes_turns and name not in kept:
            hint = "give --name-column and --value-column; if not, --ignore it"
            raise InputError(
                f"{log.path}: {name!r} may say whose reading each row holds. If so, {hint}"
            )
    sensors = [_sensor(names, log, name, column, request.bench) for name, column in kept.items()]
    sensors += [
        replace(
            _sensor(names, log, name, column, request.bench), comment=_COUNTER_NOTE, disabled=True
        )
        for name, column in survey.columns.items()
        if reasons[name] == _COUNTER
    ]
    left_out = [f"{name!r} ({reason})" for name, reason in reasons.items() if reason]
    left_out += [
        f"{name!r} (no sensor)"
        for name in log.names
        if name not in {*log.signals, *labels, *ignored}
    ]
    if left_out:
        warn(f"left out of the config: {', '.join(left_out)}")
    if not labels and (alike := [name for name in signals if bare(name) in _LIKE_LABELS]):
        warn(f"if {alike[0]!r} holds labels, run init again with --label {alike[0]!r}")
    return render_config(
        [*_settings(request, _step(request, list(kept.values()))), *sensors, *faults]
    )


def _ignored(log: Log, wanted: str) -> list[str]:
    """Both of two columns that share a name, and a column that is only a second clock."""
    everything = [sheet.table for sheet in log.sheets]
    found = [name for table in everything for name in table.headings.matching(wanted)]
    return found or [log.require(wanted)]


def _settings(request: Request, step: float) -> list[TomlTable]:
    top = {"bench": request.bench, "step": duration_text(step), "clock": "data"}
    notes = {"step": "one diagnosis a step", "clock": 'the payloads\' own times, or "arrival"'}
    tables = [
        TomlTable((), top, f"Drafted by `benchwatch init` from {request.path.name}.", notes),
        TomlTable(("broker",), {"url": "mqtt://localhost:1883"}),
    ]
    given = {
        key: value for key, value in to_builtins(request.options).items() if value or value == ""
    }
    if given.get("encoding") == LogOptions().encoding:
        del given["encoding"]
    return (
        [*tables, TomlTable(("log",), given, "How to read this bench's logs.")] if given else tables
    )


def _step(request: Request, columns: Sequence[ColumnSurvey]) -> float:
    if request.step is not None:
        return request.step
    intervals = [median(column.intervals) for column in columns if column.intervals]
    if not intervals:
        raise InputError(f"{request.path} has too few times to show the step; give it with --step")
    usual = median_low(intervals)
    # Jitter makes 100 ms look like 101 ms, but 125 ms is meant.
    step = float(f"{usual:.2e}" if f"{usual:.3e}"[3:5] == "50" else f"{usual:.1e}")
    if step < SHORTEST_STEP:
        warn(f"the log has a sample every {usual:.3g} s; the shortest step is 1ms")
    return max(step, SHORTEST_STEP)


def _why_no_sensor(name: str, unit: str, column: ColumnSurvey) -> str | None:
    if fold(name) in _ROW_NUMBERS:
        return "row numbers"
    if column.first_text and column.texts <= 10 * column.numbers:
        raise column.first_text
    if column.numbers and not column.texts and column.course.is_counter(name, unit):
        return _COUNTER
    return "text" if column.texts else None if column.numbers or column.switches else "empty"


def _sensor(names: Names, log: Log, heading: str, column: ColumnSurvey, bench: str) -> TomlTable:
    name, unit = names.derive(heading, "sensor"), log.units.get(heading, "")
    if "\ufffd" in heading + unit:
        warn(f"{heading!r} or its unit is not in the log's encoding; try --encoding cp1252")
    keys = {
        "topic": f"{bench}/readings",
        "field": name if heading in TIME_KEYS else heading,
        "column": None if log.headings.matching(name) == [heading] else heading,
        "unit": unit if unit.strip("-") and "\ufffd" not in unit else None,
        "states": ["off", "on"] if column.switches and not column.numbers else None,
    }
    return TomlTable(("sensors", name), keys)
