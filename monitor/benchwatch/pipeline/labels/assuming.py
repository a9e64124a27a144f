"""Assumed health: all of the first running, and later what the model is in doubt about."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchwatch.config import Config, duration_text
from benchwatch.pipeline import reasons
from benchwatch.pipeline.events import AssumingProgress, CommissioningProgress, Steps
from benchwatch.pipeline.labels.book import ITSELF, LabelBook
from benchwatch.pipeline.labels.spans import lead_up
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_adapters.store.records import Label, Taught
from benchwatch_bn.arrays import Flags, Floats

BRIEF_SECONDS, BRIEF_STEPS = 480.0, 60  # of commissioning after a rebaseline, whichever is longer
SLICE = 30  # steps that are assumed together
ROUND = 20  # slices of running from one label to the next
MARGIN = 4  # slices on either side of any sign of trouble, which are never assumed
DOUBT = 0.3  # times a sensor's healthy spread: above this its map still learns
HEALTHY = 0.5  # a lower probability that nothing is wrong is a sign of trouble
LASTING = 1.0  # times its healthy spread: a smaller departure is only the level of the run
MOST_LABELS, FEWEST_LABELS = 200, 8  # that stand at once; the learner remembers about 50
STORE_SHARE = 0.3  # of `history.max_mb`, for their cases
_UNKNOWN = 3.0  # stands for the doubt about a sensor that cannot be judged
_RATE = 0.1  # for each slice, of the average that is a sensor's lasting departure


def commission(
    config: Config,
    so_far: CommissioningProgress,
    times: Floats,
    starts: Flags,
    previous: float,
    now: float,
) -> CommissioningProgress | Label:
    """Count these cases, which follow one at `previous`; once there are enough, give the label."""
    start = float(times[0]) if so_far.start is None else so_far.start
    pauses = np.diff(times, prepend=previous)
    lengths = np.where(starts | (pauses > config.gap), config.step, pauses)
    seconds = so_far.seconds + np.cumsum(lengths)
    brief = max(BRIEF_SECONDS, BRIEF_STEPS * config.step)
    period = min(config.commissioning, brief) if so_far.is_brief else config.commissioning
    last = int(np.searchsorted(seconds, period - config.step / 2))
    if last == len(times):
        return CommissioningProgress(
            start=start, seconds=float(seconds[-1]), is_brief=so_far.is_brief
        )
    return Label(
        id=f"commissioning-{start:.3f}-{now:.0f}",
        start=start,
        end=float(times[last]),
        by=ITSELF,
        note=f"the first {duration_text(period)} of running",
        time=now,
        commissioning=True,
        assumed=True,
        unscreened=True,
    )


class _Slice(NamedTuple):
    times: Floats
    troubled: Flags
    doubt: Floats  # [case, sensor]; 0 where there is no reading to learn from
    departures: Floats
    spread: Floats


class HealthAssumer:
    def __init__(self, config: Config, layout: SensorLayout, so_far: AssumingProgress) -> None:
        self._config, self._layout, self._so_far = config, layout, so_far
        self._is_point = np.array([s.role == "operating_point" for s in config.sensors.values()])
        self._slice, self._open = 0.0, list[_Slice]()

    def close_slice(self) -> AssumingProgress:
        """Count the open slice as it is, and return all that a successor needs."""
        if self._open:
            self._add(_Slice(*map(np.concatenate, zip(*self._open, strict=True))))
            self._open = []
        return self._so_far

    def observe(
        self, steps: Steps, healthy: Floats, book: LabelBook, now: float
    ) -> list[AssumingProgress | Label]:
        """`healthy` is each step's probability that nothing is wrong."""
        cases, outcomes = self._cases(steps, healthy), list[AssumingProgress | Label]()
        slices = cases.times // (SLICE * self._config.step)
        for number in dict.fromkeys(slices.tolist()):
            if number != self._slice:
                self.close_slice()
                outcomes += [*self._label(book, steps.version, now), self._so_far]
            self._slice = number
            self._open.append(_Slice._make(part[slices == number] for part in cases))
        return outcomes

    def _cases(self, steps: Steps, healthy: Floats) -> _Slice:
        sounding = [not name.startswith("sensor.") for name in steps.alarm_ids]
        troubled = steps.alarms[:, sounding].any(axis=1) | (healthy < HEALTHY)
        codes = steps.unjudged
        is_unknown = (codes >= reasons.UNLEARNED) & (codes != reasons.ALONE)
        doubt = np.where(is_unknown, _UNKNOWN, np.nan_to_num(steps.doubt) * (codes == 0))
        # Where an operating point is missing, the doubt is not of a kind that cases lessen.
        doubt[np.isnan(steps.readings[:, self._is_point]).any(axis=1)] = 0
        doubt[:, self._is_point] = 0
        parts = steps.times, troubled, doubt, steps.readings - steps.expected, steps.spread
        return _Slice._make(part[steps.running] for part in parts)

    def _add(self, cases: _Slice) -> None:
        old = self._so_far
        in_doubt = (cases.doubt**2).mean(axis=0) > DOUBT**2
        departures, taught = dict(old.departures), {}
        means = cases.departures.mean(axis=0)  # the model's `shifts` leave out a run's level
        first, last = cases.times[[0, -1]].tolist()
        for place, column in enumerate(self._layout.columns):
            shift, spread = departures.get(column.key, (0.0, 0.0))
            if in_doubt[place]:
                taught[column.key] = Taught(first, last, shift * (abs(shift) > LASTING * spread))
            elif np.isfinite(latest := means.item(place) / column.gain):
                shift += _RATE * (latest - shift)
                departures[column.key] = shift, cases.spread.item(-1, place) / abs(column.gain)
        if cases.troubled.any():
            slices, wait = [*old.slices[:-MARGIN], *[{}] * len(old.slices[-MARGIN:]), {}], MARGIN
        else:
            slices, wait = [*old.slices, {} if old.wait else taught], max(old.wait - 1, 0)
        self._so_far = AssumingProgress(
            slices=slices, wait=wait, departures=departures, last=old.last
        )

    def _label(self, book: LabelBook, version: int | None, now: float) -> list[Label]:
        old = self._so_far
        if len(old.slices) < ROUND + MARGIN:
            return []
        unlabelled = [{} if _is_labelled(each, book) else each for each in old.slices[:ROUND]]
        teaches, last, labels = _joined(unlabelled), old.last, []
        # The doubt of a model that is held, or has yet to learn the last label, would never fall.
        if teaches and not (last and last[1] == version and book.stands(last[0])):
            labels.append(self._assumption(teaches, now))
            last = labels[0].id, version
        self._so_far = AssumingProgress(
            slices=old.slices[ROUND:], wait=old.wait, departures=old.departures, last=last
        )
        return labels

    def _assumption(self, teaches: dict[str, list[Taught]], now: float) -> Label:
        start = min(own[0].start for own in teaches.values())
        names = [column.sensor.name for column in self._layout.columns if column.key in teaches]
        return Label(
            id=f"assumed-{start:.3f}-{now:.0f}",
            start=start,
            end=max(own[-1].end for own in teaches.values()),
            by=ITSELF,
            note=f"new running for {', '.join(names)}",
            time=now,
            assumed=True,
            teaches=teaches,
        )


def surplus(config: Config, standing: Sequence[Label]) -> list[Label]:
    """The assumptions to retract, so that their cases and the work of relearning stay bounded.

    The first since commissioning stay, as they saw the least wear, and so do the latest.
    A quarter go at once, because each time the model is learned again.
    """
    label_bytes = (ROUND * SLICE + lead_up(config)) * (8 * len(config.sensors) + 32)
    room = STORE_SHARE * 1e6 * config.history.max_mb / label_bytes
    most = int(max(min(room, MOST_LABELS), FEWEST_LABELS))
    assumed, first = list[Label](), 0
    for label in standing:
        if label.commissioning:
            first = len(assumed)
        elif label.teaches:
            assumed.append(label)
    if len(assumed) <= most:
        return []
    others = assumed[:first] + assumed[first + most // 4 :]
    return others[: len(assumed) - most + most // 4]


def _is_labelled(taught: dict[str, Taught], book: LabelBook) -> bool:
    own = next(iter(taught.values()), None)
    return own is not None and book.covers_any(own.start, own.end)


def _joined(slices: list[dict[str, Taught]]) -> dict[str, list[Taught]]:
    teaches: dict[str, list[Taught]] = {}
    for before, taught in zip([{}, *slices], slices, strict=False):
        for key, own in taught.items():
            start = teaches[key].pop().start if key in before else own.start
            teaches.setdefault(key, []).append(Taught(start, own.end, own.departure))
    return teaches
