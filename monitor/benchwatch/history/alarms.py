"""Each time that an alarm was raised: when it cleared, its evidence, and who answered it."""

import math
from collections.abc import Iterable
from typing import Any

import msgspec

from benchwatch.pipeline.events import AlarmChanged, AlarmStatus, SensorEvidence, Suspect
from benchwatch_adapters.store import Store

MOST_EPISODES = 50_000  # the latest; a full journal holds no more


class OperatorAction(msgspec.Struct, frozen=True):
    time: float | None
    action: str  # a command's verb
    by: str
    reason: str


class PastAlarm(msgspec.Struct, kw_only=True):
    alarm: str
    fault_state: str | None
    severity: str
    onset: float
    raised: float
    cleared: float | None = None
    probability: float | None
    message: str
    evidence: tuple[SensorEvidence, ...]  # the clearest that there was
    size: float | None = None  # as last published, like the suspects
    unit: str = ""
    suspects: tuple[Suspect, ...] = ()
    answers: list[OperatorAction] = []
    log: str | None = None  # in a replay

    @property
    def span(self) -> dict[str, object]:
        """What a timeline draws of it."""
        names = {"alarm": self.alarm, "state": self.fault_state}
        return {**names, "start": self.raised, "end": self.cleared}

    def overlaps(self, start: float, end: float) -> bool:
        return self.raised <= end and (math.inf if self.cleared is None else self.cleared) >= start


class AlarmHistory:
    def __init__(self) -> None:
        self._episodes: dict[tuple[str | None, str, float], PastAlarm] = {}
        self._read = 0  # the number of the last journal entry seen

    @property
    def episodes(self) -> list[PastAlarm]:
        return list(self._episodes.values())

    def add(self, change: AlarmChanged, log: str | None = None) -> None:
        alarm = change.alarm
        if change.cause == "renamed":
            self._rename(change.reason.split()[-1], alarm.id)
        is_raised_anew = change.cause == "raised" and change.previous == "acked"
        if change.cause == "removed" or is_raised_anew:
            for episode in self._episodes.values():
                if episode.alarm == alarm.id and episode.cleared is None:
                    episode.cleared = alarm.time
        if alarm.raised is None:
            return
        key = log, alarm.id, alarm.raised
        # The journal may have lost the raise to its size limit.
        if key not in self._episodes and (alarm.active or change.cause == "cleared"):
            self._episodes[key] = _begun(alarm, alarm.raised, log)
            if len(self._episodes) > MOST_EPISODES:
                del self._episodes[next(iter(self._episodes))]
        if key not in self._episodes:
            return
        episode = self._episodes[key]
        if episode.cleared is None:
            episode.suspects = alarm.suspects or episode.suspects
            if alarm.size is not None:
                episode.size, episode.unit = alarm.size, alarm.unit
        if change.cause == "cleared":
            episode.cleared, episode.evidence = alarm.time, alarm.evidence
        elif change.by:
            episode.answers.append(
                OperatorAction(alarm.time, change.cause, change.by, change.reason)
            )

    def catch_up(self, store: Store) -> list[PastAlarm]:
        """Read what the journal has gained, and return every episode, oldest first."""
        for number, _, facts in store.journal.read(self._read):
            if facts.get("type") == "alarm":
                with store.database.decoding():
                    self.add(_change(facts))
            self._read = number
        return self.episodes

    def _rename(self, old: str, new: str) -> None:
        for episode in self._episodes.values():
            episode.alarm = new if episode.alarm == old else episode.alarm
        self._episodes = {(e.log, e.alarm, e.raised): e for e in self._episodes.values()}


def between(episodes: Iterable[PastAlarm], start: float, end: float) -> list[PastAlarm]:
    return [episode for episode in episodes if episode.overlaps(start, end)]


def _begun(alarm: AlarmStatus, raised: float, log: str | None) -> PastAlarm:
    return PastAlarm(
        alarm=alarm.id,
        fault_state=alarm.fault_state,
        severity=alarm.severity,
        onset=raised if alarm.onset is None else alarm.onset,
        raised=raised,
        probability=alarm.probability,
        message=alarm.message,
        evidence=alarm.evidence,
        log=log,
    )


def _change(facts: dict[str, Any]) -> AlarmChanged:
    alarm = facts | {"id": facts["alarm"], "time": facts["bench_time"]}
    return msgspec.convert(facts | {"alarm": alarm}, AlarmChanged)
