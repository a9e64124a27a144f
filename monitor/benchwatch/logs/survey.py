"""One pass over a log, to learn what each of its columns holds."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from benchwatch.config.checks import MAX_STATES
from benchwatch.logs.counters import ColumnMotion
from benchwatch_adapters.logs.headings import plain
from benchwatch_adapters.logs.log import Log
from benchwatch_adapters.logs.numbers import is_missing, read_numbers
from benchwatch_adapters.logs.options import LogOptions
from benchwatch_adapters.logs.restarts import RestartWatch
from benchwatch_adapters.logs.table import ColumnCells
from benchwatch_adapters.payloads.source import SWITCH_WORDS
from benchwatch_bn.arrays import Floats
from benchwatch_bn.errors import InputError

_MOST_WORDS = 16 * MAX_STATES
_MOST_INTERVALS = 50  # chunks


@dataclass
class ColumnSurvey:
    numbers: int = 0
    switches: int = 0  # true, off and the like
    texts: int = 0
    takes_turns: bool = False  # a few words, changing from row to row
    first_text: InputError | None = None
    intervals: list[float] = field(default_factory=list)  # the usual one in each chunk
    course: ColumnMotion = field(default_factory=ColumnMotion)

    def count(self, cells: ColumnCells, missing: Sequence[str]) -> None:
        values, _, words = read_numbers(cells)
        self.numbers += int(np.isfinite(values).sum())
        self.course.follow(values)
        texts = [w for w in words if not (plain(w) in SWITCH_WORDS or is_missing(w, missing))]
        self.switches += any(plain(word) in SWITCH_WORDS for word in words)
        if texts:
            text = cells.text()
            self.texts += int(text.is_in(texts).sum())
            changes = (text != text.shift()).sum()
            self.takes_turns |= len(texts) <= len(text) / 3 < changes / 2
            hint = "if it means no reading, pass it to --missing; or --ignore the column"
            self.first_text = self.first_text or cells.error(
                words[texts[0]], f"is not a number; {hint}"
            )


@dataclass
class Survey:
    columns: dict[str, ColumnSurvey]
    labels: dict[str, Counter[str]]


def survey_log(
    log: Log,
    signals: Sequence[str],
    labels: Sequence[str],
    options: LogOptions,
    report: Callable[[float], None],
) -> Survey:
    survey = Survey(
        {name: ColumnSurvey() for name in signals}, {name: Counter() for name in labels}
    )
    watch = None if all(sheet.is_ordered() for sheet in log.sheets) else RestartWatch()
    for parts, fraction in log.parts([*signals, *labels], signals):
        for times, columns in parts:
            common = _usual_interval(times)
            for cells in columns:
                if cells.name in survey.labels:
                    _count_labels(survey.labels[cells.name], cells)
                    continue
                column, filled = survey.columns[cells.name], cells.series.is_not_null().to_numpy()
                column.count(cells, options.missing)
                if len(column.intervals) < _MOST_INTERVALS:
                    column.intervals += common if filled.all() else _usual_interval(times[filled])
                if watch and column.numbers:
                    watch.check(times, filled, cells)
        report(fraction)
    return survey


def _usual_interval(times: Floats) -> list[float]:
    steps = np.diff(np.unique(times))
    return [float(np.sort(steps)[(len(steps) - 1) // 2])] if len(steps) else []


def _count_labels(counts: Counter[str], cells: ColumnCells) -> None:
    labels = cells.text().drop_nulls().alias("label").to_frame()
    counts.update(dict(labels.group_by("label", maintain_order=True).len().iter_rows()))
    if len(counts) > _MOST_WORDS:
        problem = f"has over {_MOST_WORDS} different values; is it the column of labels?"
        raise InputError(f"{cells.table.path}: {cells.name!r} {problem}")
