"""What the pipeline returns. The structs are published as they are, as JSON."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from benchwatch_adapters.store.records import Label, Taught
from benchwatch_bn.arrays import Flags, Floats, Ints

BenchState = Literal["learning", "monitoring", "unfamiliar", "idle", "no_data"]
Verdict = Literal["ok", "partial", "unknown", "fault"]
Baseline = Literal["assumed", "confirmed"]
Offer = Literal["replace", "force"]  # a key of the command, to send it again with
Rejection = Literal["late", "duplicate", "future", "no_timestamp"]

SUSPECT_AT = 0.5  # a sensor is a suspect above this probability
_CAUSE_AT = 0.8  # and below this for both causes, its cause is `either`


def finite(value: float) -> float | None:
    """JSON has no NaN or infinity."""
    return float(value) if math.isfinite(value) else None


class AlarmState(StrEnum):
    NORMAL = "normal"
    UNACKED = "unacked"
    ACKED = "acked"
    RTN_UNACKED = "rtn_unacked"
    SHELVED = "shelved"
    SUPPRESSED = "suppressed"
    OUT_OF_SERVICE = "out_of_service"


class Status(msgspec.Struct, frozen=True, kw_only=True):
    state: BenchState
    baseline: Baseline
    verdict: Verdict


class Suspect(msgspec.Struct, frozen=True, kw_only=True):
    """A sensor that is off for no named fault."""

    sensor: str
    cause: Literal["instrument", "engine", "either"]
    size: float | None  # the reading less that of health; None for a sensor with states
    unit: str
    probability: float


class Suspicion(NamedTuple):
    """[step, sensor], NaN without a diagnosis."""

    probabilities: Floats  # that the sensor is off for no named fault
    instrument: Floats  # that its instrument is at fault, if so
    shifts: Floats  # the lasting part of its departure, whatever the cause, in its own unit

    def suspects(self, row: int, names: Sequence[str], units: Sequence[str]) -> tuple[Suspect, ...]:
        """The likeliest first."""
        found = []
        for place in np.flatnonzero(self.probabilities[row] > SUSPECT_AT).tolist():
            probability, instrument, size = (part.item(row, place) for part in self)
            is_sure = max(instrument, 1 - instrument) >= _CAUSE_AT
            found.append(
                Suspect(
                    sensor=names[place],
                    cause=("instrument" if instrument > 0.5 else "engine") if is_sure else "either",
                    size=finite(size),
                    unit=units[place],
                    probability=probability,
                )
            )
        return tuple(sorted(found, key=lambda suspect: -suspect.probability))


class SensorEvidence(msgspec.Struct, frozen=True, kw_only=True):
    sensor: str
    observed: float | str | None  # a state's name for a sensor with states
    expected: float | None  # in health; for a limit alarm, the limit
    unit: str
    weight: float | None  # of evidence, in nats


class AlarmStatus(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    state: AlarmState = AlarmState.NORMAL
    active: bool = False  # whether the condition holds, shelved or not
    severity: str = "high"
    time: float | None = None  # of the latest transition
    raised: float | None = None
    onset: float | None = None  # when the on-delay began
    probability: float | None = None
    fault_state: str | None = None
    message: str = ""
    evidence: tuple[SensorEvidence, ...] = ()
    size: float | None = None  # how far the first sensor of the evidence is off, or past its limit
    unit: str = ""  # of the size
    suspects: tuple[Suspect, ...] = ()  # of `unexplained`
    candidates: dict[str, float] = {}  # of `unexplained`: faults that are likely, but not sure
    advice: str = ""
    shelved_until: float | None = None  # on the wall clock


class AlarmChanged(msgspec.Struct, frozen=True, kw_only=True):
    alarm: AlarmStatus
    previous: AlarmState
    cause: str  # raised, cleared, engine_off, engine_on, expired, renamed, removed, or a verb
    by: str = ""
    reason: str = ""


class LabelChanged(msgspec.Struct, frozen=True, kw_only=True):
    label: Label
    cause: Literal["added", "closed", "cut", "confirmed", "retracted"]
    by: str
    reason: str = ""


class Reply(msgspec.Struct, frozen=True, kw_only=True):
    id: str | None  # None when the command had no readable id
    ok: bool
    message: str
    time: float
    digest: str = ""  # of the command, to tell a repeat from another command under the same id
    offer: Offer | None = None


class Rejected(msgspec.Struct, frozen=True, kw_only=True):
    """Samples left out because of their time."""

    cause: Rejection
    count: int


class TimelineEnded(msgspec.Struct, frozen=True, kw_only=True):
    """The cases that follow do not continue those before: time went back, or the engine is new."""

    rebaselined: bool
    by: str = ""
    reason: str = ""


class CommissioningProgress(msgspec.Struct, frozen=True, kw_only=True):
    """How far commissioning has come, so that a restart does not lose it."""

    start: float | None = None
    seconds: float = 0.0
    is_brief: bool = False  # after a rebaseline, which needs only the new levels


class AssumingProgress(msgspec.Struct, frozen=True, kw_only=True):
    """The running that may yet be assumed healthy, so that a restart does not lose it."""

    slices: list[dict[str, Taught]] = []  # by sensor key
    wait: int = 0  # slices to pass over, after a sign of trouble
    departures: dict[str, tuple[float, float]] = {}  # by key: the lasting one, and healthy spread
    last: tuple[str, int | None] | None = None  # the latest label, and the version in use then


@dataclass(frozen=True, slots=True)
class Steps:
    """A block of finished steps: one when live, thousands in a replay."""

    times: Floats  # [step]; of its newest sample
    states: list[BenchState]  # [step]
    verdicts: list[Verdict]  # [step]
    starts: Flags  # [step]; the first of a run
    running: Flags  # [step]; only these become cases
    sensors: tuple[str, ...]
    units: tuple[str, ...]
    observed: Floats  # [step, sensor]; NaN when silent or bad
    readings: Floats  # [step, sensor]; the evidence: also NaN when stuck or out of range
    expected: Floats  # [step, sensor]; in health. NaN, like all below, unless monitoring
    spread: Floats  # [step, sensor]
    doubt: Floats  # [step, sensor]; of the expectation, over the noise about it
    suspicion: Suspicion
    faults: dict[str, tuple[str, ...]]  # their states, in the order of the columns below
    probabilities: Floats  # [step, state of any fault]; pooled, if there are second opinions
    opinions: dict[str, Floats]  # as `probabilities`, with "network"; empty without any
    unexplained: Floats  # [step]
    alarm_ids: tuple[str, ...]
    alarms: Flags  # [step, alarm]; whose condition holds
    unjudged: Ints  # [step, sensor]; places in `reasons`, and 0 for a sensor that was judged
    reasons: tuple[str, ...]
    version: int | None

    def suspects_at(self, row: int) -> tuple[Suspect, ...]:
        return self.suspicion.suspects(row, self.sensors, self.units)

    def unjudged_at(self, row: int) -> dict[str, str]:
        codes = zip(self.sensors, self.unjudged[row].tolist(), strict=True)
        return {sensor: self.reasons[code] for sensor, code in codes if code}


Event = (
    Steps
    | Status
    | AlarmChanged
    | LabelChanged
    | Reply
    | Rejected
    | TimelineEnded
    | CommissioningProgress
    | AssumingProgress
)
