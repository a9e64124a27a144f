"""Collects a replay's events and labels, and writes them as one page."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from benchwatch.config import Config
from benchwatch.drawing.document import Document
from benchwatch.pipeline.events import AlarmChanged, AlarmStatus, Event, Steps
from benchwatch.report.scores import Scorer, Scores
from benchwatch.report.spans import Span, coarsened
from benchwatch.report.spool import Spool
from benchwatch.report.truth import RowLabel, Truth
from benchwatch_adapters.files import replacing
from benchwatch_adapters.store.records import Version

# These bound the file's size, whatever the logs'.
MOST_POINTS, MOST_CELLS = 20_000, 300_000
MOST_SPANS = 5_000
MOST_LISTED = 200

TimeLabel = tuple[float, float, Mapping[str, str]]  # both ends included


@dataclass
class _Log:
    name: str
    first_row: int
    labels: list[TimeLabel] = field(default_factory=list)
    raises: dict[tuple[str, float | None], AlarmStatus] = field(default_factory=dict)


class Report:
    """Call `next_log`, then `add` and `label` in any order; and `write` after the last log."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._spool = Spool()
        self._logs: list[_Log] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def next_log(self, name: str) -> None:
        self._spool.end_log()
        self._logs.append(_Log(name, self._spool.rows))

    def add(self, event: Event) -> None:
        match event:
            case Steps():
                self._spool.add(event)
            case AlarmChanged(alarm=alarm, cause="raised"):
                if len(raises := self._logs[-1].raises) < MOST_LISTED:
                    raises[alarm.id, alarm.time] = alarm

    def label(self, ranges: Iterable[TimeLabel]) -> None:
        self._logs[-1].labels += ranges

    def write(self, path: Path, version: Version | None) -> Scores | None:
        """Returns the scores, if there were labels."""
        spool, labels = self._spool, self._row_labels()
        truth = Truth(labels, spool.lanes, spool.times(), self._config.gap)
        scorer = Scorer(spool, truth, self._config.step)
        scores = scorer.scores() if labels else None
        data = {
            "bench": self._config.bench,
            "step": float(self._config.step),
            "logs": [(log.name, log.first_row) for log in self._logs],
            "rows": spool.rows,
            "states": spool.states,
            "timeline": self._timeline(labels) if spool.rows else None,
            "totals": self._totals(),
            "alarms": self._listed(scorer),
            "scores": scores,
            "version": version,
        }
        title = f"Replay of {self._config.bench} · benchwatch"
        document = Document(Path(__file__).parent / "static")
        with replacing(path) as aside:
            aside.write_text(document.self_contained(title, msgspec.json.encode(data)), "utf-8")
        return scores

    def _row_labels(self) -> list[RowLabel]:
        times, labels = self._spool.times(), []
        bounds = pairwise([*(log.first_row for log in self._logs), self._spool.rows])
        for log, (first, last) in zip(self._logs, bounds, strict=True):
            own = times[first:last]
            for start, end, faults in log.labels:
                rows = first + own.searchsorted(start), first + own.searchsorted(end, "right")
                if rows[0] < rows[1]:
                    labels.append(RowLabel(int(rows[0]), int(rows[1]), faults))
        return labels

    def _timeline(self, labels: list[RowLabel]) -> dict[str, object]:
        """A point stands for `stride` rows and is their highest, so that no peak is lost."""
        spool = self._spool
        stride = ceil(spool.rows / min(MOST_POINTS, MOST_CELLS // len(spool.lanes)))
        peaks = np.full((ceil(spool.rows / stride), len(spool.lanes)), np.nan)
        for first, values in spool.chunks(0, spool.rows):
            points, starts = np.unique((first + np.arange(len(values))) // stride, True)
            peaks[points] = np.fmax(peaks[points], np.fmax.reduceat(values, starts))
        labelled = [Span(json.dumps(dict(faults)), start, stop) for start, stop, faults in labels]
        return {
            "stride": stride,
            "times": spool.times()[::stride].round(3).tolist(),
            "end": float(spool.times()[-1]),
            "lanes": spool.lanes,
            "peaks": peaks.T.round(3).tolist(),
            "labels": coarsened(labelled, MOST_SPANS, spool.rows),
            "alarms": coarsened(spool.alarms, MOST_SPANS, spool.rows),
        }

    def _totals(self) -> list[tuple[str, int, int]]:
        """For each alarm, how often it was raised and for how many rows it held."""
        raised, held = Counter[str](), Counter[str]()
        for name, start, stop in self._spool.alarms:
            raised[name] += 1
            held[name] += stop - start
        return [(name, count, held[name]) for name, count in raised.most_common()]

    def _listed(self, scorer: Scorer) -> list[dict[str, object]]:
        times = self._spool.times()
        return [
            {
                "span": span,
                "time": float(times[span.start]),
                "verdict": scorer.verdict(span),
                "status": self._log_at(span.start).raises.get(
                    (span.name, float(times[span.start]))
                ),
            }
            for span in sorted(self._spool.alarms, key=lambda span: span.start)[:MOST_LISTED]
        ]

    def _log_at(self, row: int) -> _Log:
        return next(log for log in reversed(self._logs) if log.first_row <= row)
