"""The labels of a bench, and what people may do with them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.config.checks import check_fault_names, check_known, check_states
from benchwatch.config.renames import current_truth
from benchwatch.pipeline.events import LabelChanged
from benchwatch_adapters.store.records import Label, just_after, just_before
from benchwatch_bn.errors import InputError

SIGNAL = "label_topic"  # who gave the labels that come from the bench's own signal
ITSELF = "benchwatch"  # who assumes health, and ends others' labels


def fault_states(
    config: Config, labels: Iterable[Label], inherited: Mapping[str, Sequence[str]] = {}
) -> dict[str, tuple[str, ...]]:
    """The config's faults and states, and then those that only a model or labels name."""
    faults = {name: fault.states for name, fault in config.faults.items()}
    named = [(name, state) for name, states in inherited.items() for state in states]
    for name, state in [*named, *(pair for label in labels for pair in label.faults.items())]:
        states = faults.setdefault(name, ("healthy",))
        faults[name] = states if state in states else (*states, state)
    return {n: states for n, states in faults.items() if states[1:] and n not in config.sensors}


def with_current_names(config: Config, label: Label) -> Label:
    return replace(label, faults=current_truth(config, label.faults)) if label.faults else label


def spelt_as_known(config: Config, labels: Sequence[Label], label: Label) -> Label:
    """Check a new label's names; another letter case does not make a new fault or state."""
    known, faults = fault_states(config, labels), {}
    for written, state in current_truth(config, label.faults).items():
        name = known_spelling(written, known)
        states = known.get(name, ("healthy",))
        faults[name] = known_spelling(state, states)
        if faults[name] == "healthy":
            check_known(name, known, "fault")
        elif faults[name] not in states:
            known[name] = (*states, faults[name])
            check_states(known[name])
    check_fault_names(list(known), config.sensors)
    return replace(label, faults=faults)


def known_spelling(name: str, known: Iterable[str]) -> str:
    return next((own for own in known if own.casefold() == name.casefold()), name)


def is_healthy(faults: Mapping[str, str]) -> bool:
    return all(state == "healthy" for state in faults.values())


class LabelBook:
    def __init__(self, labels: Iterable[Label], timeline: int = 0, soon: float = 0.0) -> None:
        """`timeline` is the live one. Trouble within `soon` seconds withdraws an assumption."""
        self.soon = soon
        # Retracted labels stay here, so that a stale list from the store cannot bring one back.
        self._labels: dict[str, Label] = {}
        self._open: set[str] = set()
        self._assumed: set[str] = set()
        for label in labels:
            self._keep(label)
        # Another timeline's times are not ours.
        self._live = {name for name, x in self._labels.items() if x.timeline == timeline}

    def refresh(self, stored: Iterable[Label]) -> None:
        """Before a command: take in the labels of `train`, and what screening has left out."""
        for label in stored:
            own = self._labels.get(label.id) or self._keep(label)
            if own.unscreened and not label.unscreened:
                self._keep(replace(own, unscreened=False, left_out=label.left_out, note=label.note))

    def end_timeline(self) -> None:
        self._live = set()

    def stands(self, name: str) -> bool:
        return name in self._labels and not self._labels[name].retracted

    def covers_any(self, start: float, end: float) -> bool:
        labels = map(self._labels.__getitem__, self._live)
        return any(x.start <= end and start < x.stop and not x.retracted for x in labels)

    @property
    def open_rezeroes(self) -> list[Label]:
        return [label for label in self._open_labels() if label.rezeroes]

    def rename(self, config: Config) -> None:
        self._labels = {name: with_current_names(config, x) for name, x in self._labels.items()}

    @property
    def standing(self) -> list[Label]:
        return [label for label in self._labels.values() if not label.retracted]

    @property
    def has_assumed(self) -> bool:
        return bool(self._assumed)

    def add(self, label: Label, present: float = math.inf) -> list[LabelChanged]:
        if label.id in self._labels:
            raise InputError(f"there is a label {label.id!r} already; give this one a new id")
        if label.end is not None and label.end < label.start:
            raise InputError("the label ends before it starts")
        events = list[LabelChanged]()
        if not label.timeline:
            self._live.add(label.id)
        if not label.assumed and not label.timeline:
            lead = 0.0 if is_healthy(label.faults) else self.soon
            events += self.withdraw(label.start - lead, label.stop, f"label {label.id}")
        if not (label.assumed or label.timeline or label.is_partial):
            for other in self._open_labels():
                has_begun = other.start <= max(label.start, just_after(present))
                if has_begun and other.start < label.stop and _contradicts(label, other):
                    events += self._give_way(other, label, present)
            for other in self._those(self._assumed):
                if (
                    is_healthy(label.faults)
                    and label.start <= other.start
                    and other.stop <= label.stop
                ):
                    events.append(self._confirm(other, label.by, label.note))
        self._keep(label)
        return [*events, LabelChanged(label=label, cause="added", by=label.by, reason=label.note)]

    def _give_way(self, earlier: Label, later: Label, present: float) -> list[LabelChanged]:
        """End an open label. Those of its faults that the later one is silent about go on."""
        stop = later.start if earlier.start < later.start else min(later.stop, just_after(present))
        events = self.close(earlier.id, just_before(stop), later.by)
        rest = {
            name: state
            for name, state in earlier.faults.items()
            if later.faults.get(name, state) == state
        }
        if later.faults and not is_healthy(rest):
            names = (f"{earlier.id[:100]}-{number}" for number in count(2))
            name = next(name for name in names if name not in self._labels)
            going_on = replace(earlier, id=name, start=max(stop, earlier.start), faults=rest)
            events.append(LabelChanged(label=self._keep(going_on), cause="added", by=later.by))
        return events

    def close(self, name: str, end: float, by: str, reason: str = "") -> list[LabelChanged]:
        label = self.find(name)
        if label.end is not None or label.retracted:
            return []
        closed = self._keep(replace(label, end=max(end, just_before(label.start))))
        return [LabelChanged(label=closed, cause="closed", by=by, reason=reason)]

    def close_begun(
        self, onset: float, time: float, reason: str, healthy: bool | None = None
    ) -> list[LabelChanged]:
        """End before `onset` what people opened by `time`: of health, of faults, or both."""
        ending = [
            label
            for label in self._open_labels()
            if label.by != SIGNAL and label.start <= time and not label.rezeroes
            if healthy in (None, is_healthy(label.faults))
        ]
        end = just_before(onset)
        return [e for label in ending for e in self.close(label.id, end, ITSELF, reason)]

    def close_all(self, end: float, reason: str, given_by: str | None = None) -> list[LabelChanged]:
        ending = [label for label in self._open_labels() if given_by in (None, label.by)]
        return [e for label in ending for e in self.close(label.id, end, ITSELF, reason)]

    def retract(self, name: str, by: str, reason: str) -> list[LabelChanged]:
        label = self.find(name)
        if label.retracted:
            return []
        retracted = self._keep(replace(label, retracted=True))
        events = [LabelChanged(label=retracted, cause="retracted", by=by, reason=reason)]
        if label.commissioning and name in self._live:  # all that was assumed rests on it
            return self.withdraw(label.start, math.inf, f"the retraction of {name}") + events
        return events

    def withdraw(self, start: float, stop: float, cause: str) -> list[LabelChanged]:
        """Retract the unattended assumptions that reach into this time."""
        assumed = self._those(self._assumed & self._live)
        names = [x.id for x in assumed if x.teaches and x.start < stop and start < x.stop]
        return [e for name in names for e in self.retract(name, ITSELF, f"withdrawn by {cause}")]

    def drop_withdrawn(self) -> None:
        self._labels = {n: x for n, x in self._labels.items() if not x.is_withdrawn_assumption}
        self._live &= self._labels.keys()

    def confirm(self, by: str, reason: str) -> list[LabelChanged]:
        return [self._confirm(label, by, reason) for label in self._those(self._assumed)]

    def find(self, name: str) -> Label:
        if name not in self._labels:
            raise InputError(f"there is no label {name!r}; `benchwatch labels` lists them")
        return self._labels[name]

    def _confirm(self, label: Label, by: str, reason: str) -> LabelChanged:
        confirmed = self._keep(replace(label, assumed=False))
        return LabelChanged(label=confirmed, cause="confirmed", by=by, reason=reason)

    def _keep(self, label: Label) -> Label:
        self._labels[label.id] = label
        for group, belongs in ((self._open, label.end is None), (self._assumed, label.assumed)):
            (group.add if belongs and not label.retracted else group.discard)(label.id)
        return label

    def _open_labels(self) -> list[Label]:
        return self._those(self._open)

    def _those(self, names: set[str]) -> list[Label]:
        return [self._labels[name] for name in sorted(names)]


def _contradicts(later: Label, earlier: Label) -> bool:
    """Open labels of different faults coincide; any other later word ends an open label."""
    if SIGNAL in (earlier.by, later.by):
        return False
    if is_healthy(earlier.faults):
        return not is_healthy(later.faults)
    return not later.faults or any(
        later.faults.get(fault, state) != state for fault, state in earlier.faults.items()
    )
