"""Try a label command on the stored history, to say what it would teach or why it must not."""

import dataclasses
import math
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from benchwatch.config import Config, duration_text
from benchwatch.config.times import moment_text
from benchwatch.pipeline import commands
from benchwatch.pipeline.labels.book import SIGNAL, LabelBook, is_healthy, with_current_names
from benchwatch.pipeline.labels.commands import (
    LEVEL_CASES,
    Review,
    carry_out,
    new_label,
    rezero_label,
)
from benchwatch.pipeline.labels.spans import Span, resolve, subtract, within
from benchwatch.store.identity import layout_of
from benchwatch.store.imported import imported_model, imported_network
from benchwatch.store.renaming import alarm_episodes
from benchwatch_adapters.store import Store, StoreError
from benchwatch_adapters.store.episodes import AlarmPeriod
from benchwatch_adapters.store.layouts import SensorLayout
from benchwatch_adapters.store.records import Label
from benchwatch_bn.errors import InputError
from benchwatch_bn.network import DiscreteNode, Network

_TRIED = ("label", "close", "retract", "rezero")
REVIEWED = (*_TRIED, "confirm", "rebaseline")  # all that change labels
LEAST_HEALTH = 40  # cases, without which there is no model
SLACK = 60.0  # seconds by which the sender's clock may lead the bench's


def review(
    config: Config, store: Store, verb: str, payload: bytes, time: float | None, now: float
) -> Review:
    """Changes nothing. `time` is the bench's, and what the pipeline has given must be stored."""
    if verb not in REVIEWED:
        return Review()
    try:
        command = commands.parse_command(verb, commands.read_body(payload), now)
        with store.database.snapshot():
            labels = [with_current_names(config, label) for label in store.labels.all(True)]
            if verb not in _TRIED:
                return Review(labels)
            live, layout = store.history.live, layout_of(config, store)
            dry_run = _DryRun(
                config,
                store,
                layout,
                LabelBook(labels, live),
                alarm_episodes(config, store),
                imported_network(config, store, layout),
                live,
                time or 0.0,
                now,
            )
            return dataclasses.replace(dry_run.of(command), labels=labels)
    except (InputError, StoreError) as error:
        return Review(refusal=str(error)) if verb in _TRIED else Review()


def check_learnable(imported: Network | None, label: Label) -> None:
    for name, state in label.faults.items() if imported else ():
        node = imported[name] if imported and name in imported else None
        if not isinstance(node, DiscreteNode) or state not in node.states:
            raise InputError(
                f"the imported network has no {name}={state}, so it cannot be learned; "
                "add it to that network, or `model import --undo`"
            )


@dataclasses.dataclass(frozen=True)
class _DryRun:
    config: Config
    store: Store
    layout: SensorLayout
    book: LabelBook  # a copy, which the command changes
    episodes: list[AlarmPeriod]
    imported: Network | None
    live: int  # the timeline
    time: float
    now: float

    def of(self, command: commands.Command) -> Review:
        if isinstance(command, commands.Rezero):
            return self._of_rezero(command)
        earlier, timeline = self.book.standing, 0
        if isinstance(command, commands.AddLabel):
            draft = new_label(self.config, earlier, command, self.time, self.now)
            check_learnable(self.imported, draft)
            timeline = self.store.labels.timeline_of(draft)
            timeline = 0 if timeline == self.live else timeline
        events, _ = carry_out(self.config, self.book, command, self.time, self.now, timeline)
        if not events:
            return Review()
        label = self._placed(events[-1].label)
        before, after = self._truth(earlier), self._truth(self.book.standing)
        if label.retracted:
            outcome = Review(remark=self._of_retraction(label, after))
        else:
            self._check_end(label)
            outcome = self._of_label(label, earlier, before, after, events[-1].cause == "added")
        is_forced = isinstance(command, commands.LabelCommand) and command.force
        if not (is_forced or self.imported) and self._has_health(before) > self._has_health(after):
            why = "that leaves too few healthy cases, so all diagnosis would stop"
            return Review(refusal=f"{why}; force it if you mean that", offer="force")
        return dataclasses.replace(outcome, timeline=timeline)

    def _of_rezero(self, command: commands.Rezero) -> Review:
        label = rezero_label(self.config, self.layout, command, self.time, self.now)
        if self.imported:
            raise InputError("an imported network has no levels; move the sensors' `thresholds`")
        if not self._has_health(self._truth(self.book.standing)):
            raise InputError("there is no model yet, so there is no level to change")
        if label.start > self.time + SLACK:
            raise InputError("at: that is in the future; rezero once the work is done")
        end = self.store.history.time_of_next(self.live, label.start, LEVEL_CASES)
        length = duration_text(LEVEL_CASES * self.config.step)
        since = "now" if command.at is None else self._text(label.start)
        return Review(remark=f"the first {length} of running from {since} give it", end=end)

    def _check_end(self, label: Label) -> None:
        if label.timeline == self.live and (label.end or 0) > self.time + SLACK:
            present = self._text(self.time) if self.time else "not known, as it has sent no data"
            raise InputError(f"end: that is in the future; the bench's time is {present}")

    def _of_label(
        self,
        label: Label,
        earlier: list[Label],
        before: list[Span],
        after: list[Span],
        is_new: bool,
    ) -> Review:
        own = resolve([label])
        cases, taught = self._count(own), within(after, own)
        is_awaited = label.timeline == self.live and label.stop > self.time  # it overtook them
        if is_new and label.end is not None and not cases and not is_awaited:
            raise InputError(f"there is no case {self._range(label)}; {self._extent()}")
        is_same = not subtract(taught, before, only_alike=True)
        for other in (x for x in earlier if is_new and is_same and _says_as_much(x, label)):
            return Review(remark=f"label {other.id} says that already", is_repeat=True)
        remark = f"it covers {cases:,} cases {self._range(label)} as {_truth_text(label.faults)}"
        if label.end is None:
            remark += ", and those to come"
        if not label.faults and (kept := self._count(span for span in taught if span.faults)):
            rivals = _names(x for x in self._overlapping(label) if not is_healthy(x.faults))
            clash = f"{kept:,} of its cases have a fault by {rivals}; replace that to overrule it"
            if is_new and kept == cases and label.end is not None:
                return Review(refusal=clash, offer="replace")
            return Review(remark=f"{remark}, but {clash}", offer="replace")
        return Review(remark=remark + self._waiting(label, subtract(own, after)))

    def _waiting(self, label: Label, left_out: list[Span]) -> str:
        sounded: Counter[str] = Counter()
        for timeline, fault, start, stop in self.episodes:
            if fault not in label.faults:
                sounded[fault] += self._count(within(left_out, [Span(timeline, start, stop)]))
        if not (faults := list(+sounded)):
            return ""
        return (
            f"; {self._count(left_out):,} of them are not learned yet, as {' and '.join(faults)} "
            f"alarmed then: label that too, or {faults[0]}=healthy if the alarm was false"
        )

    def _of_retraction(self, label: Label, after: list[Span]) -> str:
        own = resolve([label])
        remark = f"it covered {self._count(own):,} cases {self._range(label)}"
        if still := self._count(within(after, own)):
            remark += (
                f"; {still:,} of them are still learned, from {_names(self._overlapping(label))}"
            )
        return remark

    def _overlapping(self, label: Label) -> list[Label]:
        return [
            other
            for other in map(self._placed, self.book.standing)
            if other.id != label.id and other.timeline == label.timeline
            if max(other.start, label.start) < min(other.stop, label.stop)
        ]

    def _has_health(self, spans: Sequence[Span]) -> bool:
        timelines, era, cases = self.store.history.timelines(), self.store.history.era, 0
        if (base := imported_model(self.store)) and base.era == era:
            return True
        for span in (span for span in spans if not span.partial):
            if not span.faults and timelines[span.timeline].era == era and cases < LEAST_HEALTH:
                cases += self._count([span])
        return cases >= LEAST_HEALTH

    def _truth(self, labels: Iterable[Label]) -> list[Span]:
        return resolve(list(map(self._placed, labels)), self.episodes, self.config)

    def _placed(self, label: Label) -> Label:
        return label if label.timeline else replace(label, timeline=self.live)

    def _count(self, spans: Iterable[Span]) -> int:
        return sum(self.store.history.count(s.timeline, s.start, s.stop) for s in spans)

    def _range(self, label: Label) -> str:
        log = self.store.history.timelines()[label.timeline].log
        end = "on" if label.end is None else f"to {self._text(label.end)}"
        start = self._text(label.start) if log or label.start >= 1 else "the first data"
        return f"{f'of {log} ' if log else ''}from {start} {end}"

    def _extent(self) -> str:
        filled = [t for t in self.store.history.timelines().values() if math.isfinite(t.first)]
        if not filled:
            return "the history is empty"
        first, last = min(t.first for t in filled), max(t.last for t in filled)
        return (
            f"the history has the engine running between {self._text(first)} and {self._text(last)}"
        )

    def _text(self, time: float) -> str:
        return moment_text(time, self.config)


def _says_as_much(old: Label, new: Label) -> bool:
    """An open label may yet end early, and one that benchwatch gave may be withdrawn."""
    is_given = not (old.assumed or old.commissioning or old.is_partial or old.by == SIGNAL)
    covers = (
        old.start <= new.start and new.stop <= old.stop and (old.end is None) == (new.end is None)
    )
    return is_given and covers and (old.timeline, old.faults) == (new.timeline, new.faults)


def _truth_text(faults: dict[str, str]) -> str:
    return " and ".join(map("=".join, faults.items())) or "healthy"


def _names(labels: Iterable[Label]) -> str:
    names = [label.id for label in labels]
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return f"label {', '.join(names[:3])}{more}"
