"""The ISA-18.2 alarm states, and what moves an alarm between them."""

from benchwatch.pipeline.events import AlarmState

NORMAL, UNACKED, ACKED, RTN_UNACKED, SHELVED, SUPPRESSED, OUT_OF_SERVICE = AlarmState
_BY_CONDITION = None

_TRANSITIONS: dict[str, dict[AlarmState, AlarmState | None]] = {
    "raised": dict.fromkeys((NORMAL, RTN_UNACKED, SUPPRESSED, ACKED), UNACKED),
    "cleared": {UNACKED: RTN_UNACKED, ACKED: _BY_CONDITION},
    "ack": {UNACKED: ACKED, RTN_UNACKED: _BY_CONDITION},
    "shelve": dict.fromkeys(AlarmState, SHELVED),
    "unshelve": {SHELVED: _BY_CONDITION},
    "expired": {SHELVED: _BY_CONDITION},
    "disable": dict.fromkeys(AlarmState, OUT_OF_SERVICE),
    "enable": {OUT_OF_SERVICE: _BY_CONDITION},
    "engine_off": {NORMAL: SUPPRESSED},
    "engine_on": {SUPPRESSED: _BY_CONDITION},
}


def next_state(state: AlarmState, cause: str, *, active: bool, suppressed: bool) -> AlarmState:
    """A cause that does not apply to the state changes nothing, so commands are safe to repeat."""
    following = _TRANSITIONS[cause].get(state, state)
    if following is _BY_CONDITION:
        return UNACKED if active else SUPPRESSED if suppressed else NORMAL
    return following
