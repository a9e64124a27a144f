import numpy as np
import pytest

from benchwatch.pipeline.events import Steps
from tests.support.rig import Rig, pump_rows


def run(rig, steps, seed, **shifts):
    rig.feed(pump_rows(steps, seed=seed, **shifts))
    rig.learn()


def test_the_next_running_gives_the_level_and_the_rest_is_judged_meanwhile(rig):
    rig.feed(np.zeros((50, 4)))
    assert rig.command("rezero", sensors=["Pressure"]).ok
    rig.learn()
    run(rig, 20, 2, pressure=40)
    assert list(rig.of(Steps)[-1].unjudged_at(-1)) == ["pressure"]
    rig.feed(np.zeros((50, 4)))
    rig.restart()
    run(rig, 320, 3, pressure=40)
    run(rig, 200, 4, pressure=40)
    assert (rig.raised(), rig.pipeline.status.verdict) == ([], "ok")
    assert rig.store.labels.all()[-1].end is not None
    rig.feed(pump_rows(60, seed=5, pressure=10))
    assert "clog" in rig.active()


def test_dated_back_it_clears_the_alarm_keeps_other_levels_and_can_be_retracted(rig):
    at = rig.now
    run(rig, 400, 2, pressure=40, heat=10)
    reply = rig.command("rezero", sensors=["pressure"], at=at)
    rig.learn()
    rig.feed(pump_rows(100, seed=3, pressure=40, heat=10))
    assert [s.sensor for s in rig.of(Steps)[-1].suspects_at(-1)] == ["heat"]
    rig.feed(pump_rows(200, seed=4, pressure=40))
    assert rig.active() == []
    rig.command("retract", label=reply.id)
    rig.learn()
    rig.feed(pump_rows(60, seed=5, pressure=40))
    assert rig.active() == ["unexplained"]


@pytest.mark.parametrize("order", ["label first", "rezero first"])
def test_health_counts_on_its_own_side_of_a_rezero(rig, order):
    start = rig.now
    rig.feed(np.vstack([pump_rows(900, seed=2), pump_rows(400, seed=3, pressure=40)]))
    commands = [
        ("label", {"faults": {}, "start": start, "end": rig.now - 1}),
        ("rezero", {"sensors": ["pressure"], "at": start + 900}),
    ]
    for verb, fields in commands if order == "label first" else commands[::-1]:
        assert rig.command(verb, **fields).ok
        rig.learn()
    rig.feed(pump_rows(100, seed=4, pressure=40))
    steps = rig.of(Steps)[-2]
    assert abs(np.mean(steps.observed[:, 1] - steps.expected[:, 1])) < 1


def test_refusals(rig, tmp_path):
    for sensors, at, message in (
        (["presure"], None, "pressure"),
        (["speed"], None, "operating point"),
        (["flow"], rig.now + 3600, "future"),
    ):
        reply = rig.command("rezero", sensors=sensors, at=at)
        assert (reply.ok, message in reply.message) == (False, True)
    assert "no model" in Rig(folder=tmp_path / "new").command("rezero", sensors=["flow"]).message
