"""How the diagnosis compares with the labels. docs/page.md defines each figure."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import Literal

import msgspec
import numpy as np

from benchwatch.store.series import UNEXPLAINED, Lane
from benchwatch.ui.report.spans import RowSpan, merged
from benchwatch.ui.report.spool import Spool
from benchwatch.ui.report.truth import LABELLED, Truth, overlapping, painted
from benchwatch_bn.arrays import Flags, Floats, distinct_rows

BINS = 10
MOST_CLASSES = 30
HEALTHY, NO_DIAGNOSIS, OTHER = "healthy", "(no diagnosis)", "(other)"

AlarmScore = Literal["right", "false", "wrong fault", "fault not named", "not scored"]


class Detection(msgspec.Struct):
    name: str
    is_known: bool
    episodes: int
    missed: int
    median_delay: float | None
    longest_delay: float | None


class ReplayScores(msgspec.Struct):
    detections: list[Detection]
    verdicts: dict[AlarmScore, int]
    healthy_hours: float
    healthy_hours_in_alarm: float
    diagnosed: int  # labelled steps with a diagnosis
    right: int
    confusion: list[tuple[str, str, int]]  # labelled, diagnosed, steps
    calibration: list[tuple[float, float, int]]  # mean probability, share true, count


class ReplayScorer:
    def __init__(self, spool: Spool, truth: Truth, step: float) -> None:
        self._spool, self._truth, self._step = spool, truth, step
        self._raised: dict[str, list[RowSpan]] = defaultdict(list)
        for span in spool.alarms:
            self._raised[span.name].append(span)
        self._diagnostic = {lane.fault for lane in spool.lanes}

    def verdict(self, alarm: RowSpan) -> AlarmScore:
        """By the label at the step that raised it. Labels say nothing of sensors or limits."""
        truth = self._truth
        if alarm.name not in self._diagnostic or not truth.holds(LABELLED, alarm.start):
            return "not scored"
        present = [kind for kind in truth.kinds if truth.holds(kind.name, alarm.start)]
        if not present:
            return "false"
        named = (
            self._first_naming(kind, alarm.start, alarm.start + 1)
            for kind in present
            if kind.fault == alarm.name
        )
        if any(row is not None for row in named):
            return "right"
        return "fault not named" if alarm.name == UNEXPLAINED else "wrong fault"

    def misses(self) -> list[RowSpan]:
        """The labelled episodes that no alarm named."""
        return [
            episode
            for kind in self._truth.kinds
            for episode in self._truth.spans[kind.name]
            if self._first_naming(kind, episode.start, episode.stop) is None
        ]

    def scores(self) -> ReplayScores:
        lanes, kinds = self._spool.lanes, self._truth.kinds
        diagnostic = (RowSpan("", *s[1:]) for name in self._diagnostic for s in self._raised[name])
        in_alarm = merged(diagnostic, lambda earlier, later: later.start <= earlier.stop)
        confusion: Counter[tuple[str, str]] = Counter()
        bins, healthy, alarmed = np.zeros((3, BINS)), 0, 0
        for first, values in self._spool.chunks(0, self._spool.rows):
            labelled, present = self._truth.flags(first, len(values))
            scored = labelled & ~np.isnan(values[:, -1])
            is_healthy = scored & ~present.any(axis=1)
            healthy += int(is_healthy.sum())
            alarmed += int(is_healthy[painted(in_alarm, first, len(values))].sum())
            confusion += _pairs(present[labelled], values[labelled], kinds, lanes)
            bins += _bin(values[scored, :-1], present[scored, : len(lanes) - 1])
        return ReplayScores(
            detections=[self._detection(kind) for kind in kinds if self._truth.spans[kind.name]],
            verdicts=Counter(map(self.verdict, self._spool.alarms)),
            healthy_hours=healthy * self._step / 3600,
            healthy_hours_in_alarm=alarmed * self._step / 3600,
            diagnosed=sum(n for (_, said), n in confusion.items() if said != NO_DIAGNOSIS),
            right=sum(n for (true, said), n in confusion.items() if true == said),
            confusion=_commonest(confusion),
            calibration=[(p / n, true / n, int(n)) for p, true, n in bins.T.tolist() if n],
        )

    def _detection(self, kind: Lane) -> Detection:
        times, episodes = self._spool.times(), self._truth.spans[kind.name]
        delays = [
            float(times[row] - times[start])
            for _, start, stop in episodes
            if (row := self._first_naming(kind, start, stop)) is not None
        ]
        return Detection(
            name=kind.name,
            is_known=kind in self._spool.lanes,
            episodes=len(episodes),
            missed=len(episodes) - len(delays),
            median_delay=median(delays) if delays else None,
            longest_delay=max(delays, default=None),
        )

    def _first_naming(self, kind: Lane, start: int, stop: int) -> int | None:
        """The first of these rows at which the fault alarms with this as its likeliest state."""
        lanes = self._spool.lanes
        rivals = [place for place, lane in enumerate(lanes) if lane.fault == kind.fault]
        for alarm in overlapping(self._raised[kind.fault], start, stop):
            if len(rivals) == 1:
                return max(alarm.start, start)
            for first, values in self._spool.chunks(max(alarm.start, start), min(alarm.stop, stop)):
                is_named = values[:, lanes.index(kind)] >= values[:, rivals].max(axis=1)
                if is_named.any():
                    return first + int(is_named.argmax())
        return None


def _likeliest(values: Floats, lanes: Sequence[Lane]) -> Flags:
    """Each fault's likeliest state unless that is health; or else `unexplained`, if above half."""
    chosen = np.zeros(values.shape, bool)
    for fault in {lane.fault for lane in lanes[:-1]}:
        columns = np.flatnonzero([lane.fault == fault for lane in lanes])
        own = values[:, columns]
        is_faulty = own.max(axis=1) > 1 - own.sum(axis=1)
        chosen[np.arange(len(own)), columns[own.argmax(axis=1)]] = is_faulty
    chosen[:, -1] = (values[:, -1] > 0.5) & ~chosen.any(axis=1)
    return chosen


def _pairs(
    present: Flags, values: Floats, kinds: Sequence[Lane], lanes: Sequence[Lane]
) -> Counter[tuple[str, str]]:
    rows = np.column_stack([present, _likeliest(values, lanes), np.isnan(values[:, -1])])
    packed, places = distinct_rows(np.packbits(rows, axis=1))
    distinct = np.unpackbits(packed, axis=1, count=rows.shape[1])
    return Counter(
        {
            (_name(row, kinds), NO_DIAGNOSIS if row[-1] else _name(row[len(kinds) :], lanes)): n
            for row, n in zip(distinct.tolist(), np.bincount(places).tolist(), strict=True)
        }
    )


def _name(flags: Sequence[bool], lanes: Sequence[Lane]) -> str:
    return " + ".join(lane.name for lane, on in zip(lanes, flags, strict=False) if on) or HEALTHY


def _bin(probabilities: Floats, present: Flags) -> Floats:
    flat = probabilities.ravel()
    places = np.minimum(flat * BINS, BINS - 1).astype(int)
    return np.array([np.bincount(places, w, BINS) for w in (flat, present.ravel(), None)])


def _commonest(confusion: Counter[tuple[str, str]]) -> list[tuple[str, str, int]]:
    """Coinciding faults can make any number of classes, so the rare ones are pooled."""
    sizes: Counter[str] = Counter()
    for pair, steps in confusion.items():
        sizes.update(dict.fromkeys(pair, steps))
    kept = dict(sizes.most_common(MOST_CLASSES))
    pooled: Counter[tuple[str, str]] = Counter()
    for (true, said), steps in confusion.items():
        pooled[true if true in kept else OTHER, said if said in kept else OTHER] += steps
    return [(true, said, steps) for (true, said), steps in pooled.items()]
