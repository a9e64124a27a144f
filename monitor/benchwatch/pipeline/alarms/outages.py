"""Sensors that are lost together, as behind a dead gateway, share the alarm of one of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from benchwatch.config import Config
from benchwatch.pipeline.alarms.lifecycle import SILENCED
from benchwatch.pipeline.events import AlarmStatus
from benchwatch.pipeline.steps.stepper import BAD_QUALITY, SILENT, SILENT_STEPS, SOUND, Rows
from benchwatch_bn.arrays import Flags, Ints

# The sensors whose alarm could not announce a new loss, each with those that it has announced.
Taken = Mapping[int, frozenset[int]]

NOBODY = -1
_TOGETHER = 2  # steps


@dataclass
class _Outage:
    onset: float
    leader: int
    # The others, and how long each may take to be heard again once the leader is.
    followers: dict[int, float]
    ended: float | None = None


class OutageWatch:
    def __init__(self, config: Config) -> None:
        self._step, self._places = config.step, {name: s for s, name in enumerate(config.sensors)}
        self._switch = self._places[config.running.sensor] if config.running else None
        self._outages: list[_Outage] = []
        self._lost: set[int] = set()
        self._released: set[int] = set()  # they outlasted their leader, so join no other

    def check(self, rows: Rows, running: Flags, alarms: Mapping[str, AlarmStatus]) -> Ints | None:
        """[step, sensor]: whose alarm stands for it, or NOBODY. None if no step has an outage."""
        if not self._lost and not rows.troubles.any():
            return None
        failing = (rows.troubles == SILENT) | (rows.troubles == BAD_QUALITY)
        absent = failing | (np.isnan(rows.values) & (rows.troubles == SOUND))
        kinds = failing.view(np.int8) + absent
        changed = np.append(True, (kinds[1:] != kinds[:-1]).any(axis=1)).tolist()
        leaders, is_shared = np.full(failing.shape, NOBODY), False
        for row, time in enumerate(rows.times.tolist()):
            if changed[row] or any(outage.ended is not None for outage in self._outages):
                self._drop_returned(absent[row], time)
                new = [s for s in np.flatnonzero(failing[row]).tolist() if s not in self._lost]
                if new:
                    self._add(new, rows.quiet_since[row].tolist(), time, self._taken(alarms))
            for outage in self._outages:
                if outage.followers:
                    leaders[row, list(outage.followers)], is_shared = outage.leader, True
        if is_shared and self._switch is not None:
            leaders[~running, self._switch] = NOBODY  # at rest only its own alarm can sound
        return leaders if is_shared else None

    def announced(self, alarms: Mapping[str, AlarmStatus]) -> set[int]:
        """The sensors whose loss would be no news, or would not be heard."""
        return set[int]().union(*self._taken(alarms).values())

    def _taken(self, alarms: Mapping[str, AlarmStatus]) -> Taken:
        places, taken = self._places, {}
        for name, place in places.items():
            alarm = alarms[f"sensor.{name}"]
            if alarm.active or alarm.state in SILENCED:
                told = alarm.evidence if alarm.active else ()
                taken[place] = frozenset(places.get(e.sensor, place) for e in told) | {place}
        return taken

    def _drop_returned(self, absent: Flags, time: float) -> None:
        self._lost = {sensor for sensor in self._lost if absent[sensor]}
        self._released = {sensor for sensor in self._released if absent[sensor]}
        for outage in self._outages:
            if outage.ended is None and outage.leader not in self._lost:
                outage.ended = time
            for sensor, patience in list(outage.followers.items()):
                if outage.ended is not None and time - outage.ended > patience:
                    self._lost.discard(sensor)  # so it is lost anew
                    self._released.add(sensor)
                if sensor not in self._lost:
                    del outage.followers[sensor]
        self._outages = [o for o in self._outages if o.ended is None or o.followers]

    def _add(self, new: list[int], since: list[float], time: float, taken: Taken) -> None:
        """A slow sensor is missed later. It joins an outage if it has not been heard since."""
        self._lost.update(new)
        alone = {}
        for sensor in new:
            patience = time - since[sensor] + SILENT_STEPS * self._step
            for outage in self._outages:
                is_near = since[sensor] <= outage.onset + _TOGETHER * self._step
                if outage.ended is None and is_near and sensor not in self._released:
                    outage.followers[sensor] = patience
                    break
            else:
                alone[sensor] = patience
        leader = _choose_leader(list(alone), self._switch, taken)
        if leader is not None:
            del alone[leader]
            self._outages.append(_Outage(time, leader, alone))


def _choose_leader(lost: list[int], switch: int | None, taken: Taken) -> int | None:
    """One whose alarm already tells of them all, or else one whose alarm would be news."""
    telling = [sensor for sensor in lost if taken.get(sensor, frozenset()).issuperset(lost)]
    free = sorted((sensor for sensor in lost if sensor not in taken), key=lambda s: s != switch)
    return next(iter(telling + free), None)
