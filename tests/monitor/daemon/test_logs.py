from contextlib import suppress

import structlog

from benchwatch.daemon.logs import BURST, REFILL, Throttle


def passed(throttle, lines):
    kept = []
    for line in lines:
        with suppress(structlog.DropEvent):
            kept.append(throttle(None, "warning", line))
    return kept


def test_a_flood_passes_a_burst_and_then_says_what_it_left_out():
    now = [0.0]
    throttle = Throttle(lambda: now[0])
    flood = [{"event": "reading_rejected", "topic": f"t/{n}"} for n in range(1000)]
    assert passed(throttle, flood) == flood[:BURST]
    now[0] += REFILL
    assert passed(throttle, flood) == [{**flood[0], "suppressed": 1000 - BURST}]


def test_one_chattering_alarm_does_not_hide_another():
    lines = [{"event": "alarm", "alarm": "chatter"}] * 100 + [{"event": "alarm", "alarm": "pump"}]
    assert passed(Throttle(lambda: 0.0), lines)[-1]["alarm"] == "pump"
