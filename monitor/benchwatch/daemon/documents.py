"""What the retained topics hold. msgspec writes NaN and infinity as null."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import msgspec
import numpy as np

from benchwatch.pipeline.events import Steps, Suspect, Verdict
from benchwatch_adapters.store.records import EdgeEdit, Version

MOST_AT_ONCE = 10_000  # diagnoses; one message with a long array can end a great many steps
_KEPT_WHOLE = 48  # bytes; ids, states, times and numbers are shorter

_NO_VERSION: dict[str, object] = {
    **dict.fromkeys(("number", "time", "cause")),
    **dict.fromkeys(("beta", "cases"), 0),
    **dict.fromkeys(("faults", "nodes", "edges", "expert_edges"), ()),
}

Faults = dict[str, dict[str, float]]


class Heartbeat(msgspec.Struct, kw_only=True):
    state: str
    verdict: Verdict
    baseline: str | None
    time: float | None  # None in the will, which is written long before it is sent
    valid_until: float | None = None
    problems: Mapping[str, str] = {}


class Diagnosis(msgspec.Struct, kw_only=True):
    time: float
    valid_until: float
    state: str
    verdict: Verdict
    faults: Faults | None = None
    unexplained: float | None = None
    suspects: Sequence[Suspect] = ()
    unjudged: Mapping[str, str] = {}
    missing: Sequence[str] = ()
    alarms: Sequence[str] = ()
    opinions: dict[str, Faults] | None = None
    model: int | None = None


def diagnoses(steps: Steps, valid_until: float) -> Iterator[Diagnosis]:
    missing = np.isnan(steps.readings)
    for row, state in list(enumerate(steps.states))[-MOST_AT_ONCE:]:
        diagnosis = Diagnosis(
            time=steps.times.item(row),
            valid_until=valid_until,
            state=state,
            verdict=steps.verdicts[row],
            unjudged=steps.unjudged_at(row),
            missing=list(compress(steps.sensors, missing[row].tolist())),
            alarms=list(compress(steps.alarm_ids, steps.alarms[row].tolist())),
            model=steps.version,
        )
        if state == "monitoring":
            diagnosis.faults = by_fault(steps, steps.probabilities[row].tolist())
            diagnosis.unexplained = steps.unexplained.item(row)
            diagnosis.suspects = steps.suspects_at(row)
            opinions = {
                name: by_fault(steps, p[row].tolist()) for name, p in steps.opinions.items()
            }
            diagnosis.opinions = opinions or None
        yield diagnosis


def by_fault(steps: Steps, probabilities: list[float]) -> Faults:
    each = iter(probabilities)
    return {fault: dict(zip(states, each, strict=False)) for fault, states in steps.faults.items()}


def model_document(version: Version | None, edits: list[EdgeEdit], held: bool) -> dict[str, object]:
    """There is one without a version too, to replace what an earlier store has left."""
    fields = msgspec.structs.asdict(version) if version else dict(_NO_VERSION)
    return {"version": fields.pop("number"), **fields, "edits": edits, "held": held}


def shortened(payload: bytes, room: int) -> bytes:
    """For a broker with a size limit: the longest values become null, and are listed as such."""
    document = msgspec.json.decode(payload, type=dict[str, object])
    sizes = {key: len(msgspec.json.encode(value)) for key, value in document.items()}
    omitted: list[str] = []
    for key in sorted(sizes, key=lambda key: -sizes[key]):
        if len(payload) > room and sizes[key] > _KEPT_WHOLE and key not in ("id", "alarm"):
            omitted.append(key)
            payload = msgspec.json.encode(document | dict.fromkeys(omitted) | {"omitted": omitted})
    return payload
