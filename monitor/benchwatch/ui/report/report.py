"""Collects a replay's events and labels, for its summary and its page."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import Self

import numpy as np

from benchwatch.config import Config
from benchwatch.history.alarms import AlarmHistory
from benchwatch.history.trends.forecast import find_trends
from benchwatch.history.trends.record import DepartureRecord
from benchwatch.pipeline.events import AlarmChanged, Event, LabelChanged, Steps
from benchwatch.store.series import TALLIES
from benchwatch.ui.drawing.network import ShownVersion
from benchwatch.ui.report.page import MOST_CELLS, MOST_LISTED, MOST_POINTS, MOST_SPANS, write_page
from benchwatch.ui.report.scores import ReplayScorer, ReplayScores
from benchwatch.ui.report.spans import RowSpan, coarsened
from benchwatch.ui.report.spool import Spool
from benchwatch.ui.report.summary import LabelledRange, Summary, hours_by, labelled_range
from benchwatch.ui.report.truth import RowLabel, truth_of
from benchwatch_adapters.store.records import Version

TimeLabel = tuple[float, float, Mapping[str, str]]  # both ends included


@dataclass
class _ReplayedLog:
    name: str
    first_row: int
    labels: list[TimeLabel] = field(default_factory=list)


class Report:
    """Call `next_log`, then `add` and `label` in any order; and the rest after the last log."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._spool = Spool(config.step)
        self._departures = DepartureRecord(config)
        self._logs: list[_ReplayedLog] = []
        self._alarms = AlarmHistory()
        self._assumed: dict[tuple[str, str], LabelledRange] = {}  # by log and id

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def next_log(self, name: str) -> None:
        self._spool.end_log()
        if any(log.name == name for log in self._logs):
            name = f"{name} ({len(self._logs) + 1})"
        self._logs.append(_ReplayedLog(name, self._spool.rows))

    def add(self, event: Event) -> None:
        log = self._logs[-1].name
        match event:
            case Steps():
                self._spool.add(event)
                self._departures.add_steps(event)
            case AlarmChanged():
                self._alarms.add(event, log)
            case LabelChanged(label=label) if label.retracted:
                self._assumed.pop((log, label.id), None)
            case LabelChanged(label=label):
                self._assumed[log, label.id] = labelled_range(label, log)

    def label(self, ranges: Iterable[TimeLabel]) -> None:
        self._logs[-1].labels += ranges

    def summary(self, version: Version | None) -> Summary:
        spool, times = self._spool, self._spool.times()
        seconds = dict(zip(TALLIES, spool.seconds.tolist(), strict=True))
        given = [
            LabelledRange(start=start, end=end, faults=faults, by=log.name, log=log.name)
            for log in self._logs
            for start, end, faults in log.labels
        ]
        return Summary(
            bench=self._config.bench,
            start=float(times[0]) if spool.rows else None,
            end=float(times[-1]) if spool.rows else None,
            steps=spool.rows,
            hours_by_state=hours_by("state", seconds),
            hours_by_verdict=hours_by("verdict", seconds),
            alarms=self._alarms.episodes,
            labels=[*self._assumed.values(), *given],
            trends=find_trends(self._config, self._departures.periods()),
            model=version.number if version else None,
            logs=[log.name for log in self._logs],
            scores=self._scores,
        )

    def write(self, path: Path, version: ShownVersion | None) -> ReplayScores | None:
        """Returns the scores, if there were labels."""
        write_page(
            self._config,
            path,
            f"Replay of {self._config.bench}",
            self.summary(version),
            step=float(self._config.step),
            logs=[(log.name, log.first_row) for log in self._logs],
            timeline=self._timeline() if self._spool.rows else None,
            totals=self._totals(),
            account=self._account(),
            version=version,
        )
        return self._scores

    @cached_property
    def _scorer(self) -> ReplayScorer:
        truth = truth_of(self._labels, self._spool.lanes, self._spool.times(), self._config.gap)
        return ReplayScorer(self._spool, truth, self._config.step)

    @cached_property
    def _scores(self) -> ReplayScores | None:
        return self._scorer.scores() if self._labels else None

    @cached_property
    def _labels(self) -> list[RowLabel]:
        times, labels = self._spool.times(), []
        bounds = pairwise([*(log.first_row for log in self._logs), self._spool.rows])
        for log, (first, last) in zip(self._logs, bounds, strict=True):
            own = times[first:last]
            for start, end, faults in log.labels:
                rows = first + own.searchsorted(start), first + own.searchsorted(end, "right")
                if rows[0] < rows[1]:
                    labels.append(RowLabel(int(rows[0]), int(rows[1]), faults))
        return labels

    def _timeline(self) -> dict[str, object]:
        """A point stands for `stride` rows and is their highest, so that no peak is lost."""
        spool = self._spool
        stride = ceil(spool.rows / min(MOST_POINTS, MOST_CELLS // len(spool.lanes)))
        peaks = np.full((ceil(spool.rows / stride), len(spool.lanes)), np.nan)
        for first, values in spool.chunks(0, spool.rows):
            points, starts = np.unique((first + np.arange(len(values))) // stride, True)
            peaks[points] = np.fmax(peaks[points], np.fmax.reduceat(values, starts))
        labelled = [
            RowSpan(json.dumps(dict(own)), start, stop) for start, stop, own in self._labels
        ]
        return {
            "stride": stride,
            "times": spool.times()[::stride].round(3).tolist(),
            "end": float(spool.times()[-1]),
            "lanes": spool.lanes,
            "peaks": peaks.T.round(3).tolist(),
            "labels": coarsened(labelled, MOST_SPANS, spool.rows),
            "alarms": coarsened(spool.alarms, MOST_SPANS, spool.rows),
            "tallies": coarsened(spool.tallies, MOST_SPANS, spool.rows),
        }

    def _totals(self) -> list[tuple[str, int, int]]:
        """For each alarm, how often it was raised and for how many rows it held."""
        raised, held = Counter[str](), Counter[str]()
        for name, start, stop in self._spool.alarms:
            raised[name] += 1
            held[name] += stop - start
        return [(name, count, held[name]) for name, count in raised.most_common()]

    def _account(self) -> list[dict[str, object]]:
        """The first alarms and missed episodes, in one list."""
        times, account = self._spool.times(), list[dict[str, object]]()
        episodes = {(e.log, e.alarm, e.raised): e for e in self._alarms.episodes}
        spans = [(span, False) for span in self._spool.alarms]
        spans += [(span, True) for span in self._scorer.misses()]
        for span, is_miss in sorted(spans, key=lambda pair: pair[0].start)[:MOST_LISTED]:
            log = next(log.name for log in reversed(self._logs) if log.first_row <= span.start)
            time = float(times[span.start])
            verdict = "missed" if is_miss else self._scorer.verdict(span)
            episode = None if is_miss else episodes.get((log, span.name, time))
            account.append(
                {"span": span, "log": log, "time": time, "verdict": verdict, "episode": episode}
            )
        return account
