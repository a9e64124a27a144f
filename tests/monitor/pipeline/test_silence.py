"""Faults that once passed for health, on the simulated engine with a learned model."""

import numpy as np
import pytest

from benchwatch.config.profiles import profile_text
from benchwatch.pipeline import Pipeline, SavedState
from benchwatch.pipeline.events import AlarmChanged, Steps
from benchwatch.simulator import Engine
from benchwatch.store import load_model
from tests.support.rig import PUMP, Rig, pump_rows

# Without hard limits, so that it is the diagnosis that has to notice.
ENGINE = "\n".join(x for x in profile_text("engine").splitlines() if not x.startswith("limits"))
AMBIENT, HEAT = 2, 3
WORKING = (2200, 60)  # rpm and % of load


def commissioned(folder):
    rig, engine = Rig(ENGINE, folder), Engine(seed=0, warm=False)
    rig.feed(engine.run(1900).readings)
    rig.learn()
    return rig, engine


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    rig, _ = commissioned(tmp_path_factory.mktemp("engine"))
    return load_model(rig.config, rig.store)


@pytest.fixture
def rig(model):
    rig = Rig(ENGINE)
    rig.pipeline = Pipeline(rig.config, SavedState(model), rig.now)
    return rig


@pytest.fixture
def engine():
    """Warm, on the day of commissioning."""
    engine = Engine(seed=0, warm=False)
    engine.run(1900)
    engine.hold(WORKING)
    return engine


def alarmed(rig, steps):
    return (rig.column("verdicts")[-steps:] == "fault").mean()


def test_failed_cooling_alarms_though_coolant_is_an_operating_point(rig, engine):
    rig.feed(engine.run(300).readings)
    assert rig.raised() == []
    engine.inject("cooling_failed", severity=1)
    readings = engine.run(900).readings
    rig.feed(readings)
    assert readings[-1, 3] > 115
    assert alarmed(rig, 300) == 1
    assert rig.pipeline.alarms["unexplained"].suspects[0].sensor == "coolant_temperature"


def test_one_new_input_does_not_blind_every_sensor(rig, engine):
    warmer = np.eye(len(engine.sensors))[AMBIENT] * 4
    rig.feed(engine.run(300).readings + warmer)
    rig.events.clear()
    engine.inject("oil_pressure_low", severity=0.7)
    rig.feed(engine.run(120).readings + warmer)
    assert alarmed(rig, 60) == 1
    assert "oil_pressure" in {e.sensor for c in rig.of(AlarmChanged) for e in c.alarm.evidence}


def test_doubt_from_other_days_does_not_remove_a_sensor(tmp_path):
    rig, engine = commissioned(tmp_path)
    for _ in range(2):
        engine.rest(80_000)
        rig.now = start = rig.now + 80_000
        rig.feed(engine.run(1800).readings)
        assert rig.command("label", faults={}, start=start, end=rig.now - 1, force=True).ok
    rig.learn()
    engine.inject("oil_pressure_low", severity=0.5)
    rig.feed(engine.run(900).readings)
    assert alarmed(rig, 840) > 0.95


def test_a_sensor_unplugged_in_commissioning_is_unjudged_then_learned_then_judged(tmp_path):
    rig = Rig(folder=tmp_path)
    rig.feed(pump_rows(700), silent=[HEAT])
    rig.learn()
    start = rig.now
    rig.feed(pump_rows(700, seed=1))
    assert rig.of(Steps)[-1].unjudged_at(-1) == {"heat": "never seen healthy"}
    assert "ok" not in rig.column("verdicts")
    assert rig.command("label", faults={}, start=start, end=rig.now - 1).ok
    rig.learn()
    rig.feed(pump_rows(60, seed=2))
    assert rig.pipeline.status.verdict == "ok"
    rig.feed(pump_rows(15, seed=3, heat=-85))
    assert [s.sensor for s in rig.pipeline.alarms["unexplained"].suspects] == ["heat"]


def test_a_sensor_added_to_the_config_is_unjudged(tmp_path):
    rig = Rig(PUMP.replace('[sensors.heat]\ntopic = "pump"\nfield = "heat"', ""), tmp_path)
    rig.feed(pump_rows(700)[:, :HEAT])
    rig.learn()
    rig.reload(PUMP)
    rig.feed(pump_rows(60, heat=-85))
    assert rig.of(Steps)[-1].unjudged_at(-1) == {"heat": "never seen healthy"}
    assert rig.pipeline.status.verdict == "partial"


def test_an_acknowledged_offset_does_not_hide_a_loss_of_oil_pressure(rig, engine):
    rig.feed(engine.run(700).readings)
    engine.inject("mid_return_temperature.offset", 15)
    rig.feed(engine.run(200).readings)
    rig.command("ack", alarm="unexplained")
    assert rig.state("unexplained") == "acked"
    rig.events.clear()
    engine.inject("oil_pressure_low", severity=0.6)
    rig.feed(engine.run(60).readings)
    raised = [change.alarm for change in rig.of(AlarmChanged) if change.cause == "raised"]
    assert "oil_pressure" in {reading.sensor for alarm in raised for reading in alarm.evidence}


def test_restarts_during_known_faults_raise_no_unexplained(rig, engine, model):
    rig.feed(engine.run(200).readings)
    engine.inject("fuel_pump_weak", severity=0.8)
    engine.inject("fuel_too_hot", severity=0.8)
    rig.feed(engine.run(200).readings)
    assert rig.active() == ["fuel_too_hot", "fuel_pump_weak"]
    for _ in range(6):
        rig.pipeline = Pipeline(rig.config, SavedState(model, rig.pipeline.alarms), rig.now)
        rig.feed(engine.run(120).readings)
    assert sorted(rig.raised()) == ["fuel_pump_weak", "fuel_too_hot"]
