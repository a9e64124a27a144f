import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchwatch.profiles import profile_text
from benchwatch.simulator import Engine, Episode, Recording, play, steady_oil_rows
from benchwatch_bn.errors import InputError

EVERYTHING = ("fuel", "oil", "gas")


def shifts(*faults, severity=0.6):
    """How far each settled reading moves, against a twin engine with the same noise."""
    healthy, faulty = Engine(1, EVERYTHING), Engine(1, EVERYTHING)
    for fault in faults:
        faulty.inject(fault, severity)
    moved = (faulty.run(900).readings - healthy.run(900).readings)[400:].mean(axis=0)
    return dict(zip(healthy.sensors, moved, strict=True))


@given(st.lists(st.integers(1, 150), min_size=1, max_size=5), st.integers(0, 99))
def test_readings_do_not_depend_on_how_the_steps_are_cut(cuts, seed):
    whole, pieces = (Engine(seed, EVERYTHING, warm=False) for _ in range(2))
    whole.inject("plug_blocked", ramp=100)
    pieces.inject("plug_blocked", ramp=100)
    joined = Recording.join(pieces.run(cut) for cut in cuts)
    for expected, found in zip(whole.run(sum(cuts)), joined, strict=True):
        np.testing.assert_allclose(found, expected)


def test_the_profile_matches_the_engine_and_its_effects_point_the_right_way():
    profile, engine = tomllib.loads(profile_text("engine")), Engine()
    assert {name: sensor["unit"] for name, sensor in profile["sensors"].items()} == {
        name: sensor.unit for name, sensor in engine.sensors.items()
    }
    assert tuple(profile["faults"]) == engine.faults
    for fault, table in profile["faults"].items():
        moved = shifts(fault)
        assert {s: "high" if moved[s] > 0 else "low" for s in table["effects"]} == table["effects"]


def test_faults_are_graded_and_coincide():
    slight, severe = (shifts("compressor_inlet_blocked", severity=s) for s in (0.2, 1))
    assert severe["exhaust_temperature"] > 4 * slight["exhaust_temperature"] > 0
    assert severe["intake_pressure"] < 4 * slight["intake_pressure"] < 0
    both = shifts("filter_blocked", "breather_blocked")
    assert both["fuel_pressure"] == pytest.approx(shifts("filter_blocked")["fuel_pressure"])
    assert both["rear_chamber_pressure"] == pytest.approx(12)
    assert both["speed"] == both["load"] == 0


def test_the_engine_warms_up_stops_and_starts_again():
    engine = Engine(warm=False)
    readings = Recording.join(play(engine, 1500, [Episode("stop", 1000, 200)])).readings
    column = dict(zip(engine.sensors, readings.T, strict=True))
    assert column["oil_temperature"][0] < 35 < 70 < column["oil_temperature"][999]
    assert abs(column["speed"][1050:1200]).max() < 20
    assert abs(column["oil_pressure"][1050:1200]).max() < 25
    assert column["speed"][1230:].min() > 2000


def test_a_held_operating_point_stays():
    engine = Engine()
    engine.hold((2400, 60))
    np.testing.assert_allclose(engine.run(300).readings[:, :2], [[2400, 60]] * 300, rtol=0.03)


def test_steps_after_a_repair_are_unlabelled_until_the_engine_has_recovered():
    engine = Engine()
    recording = Recording.join(play(engine, 500, [Episode("fuel_too_hot", 50, 100, 0.8)]))
    column = engine.faults.index("fuel_too_hot")
    assert recording.faults[:, column].tolist() == [0] * 50 + [1] * 100 + [-1] * 240 + [0] * 110
    assert recording.severity[[49, 54, 59, 149, 150], column] == pytest.approx(
        [0, 0.4, 0.8, 0.8, 0]
    )


def test_steady_oil_rows_have_the_documented_means():
    readings, states = steady_oil_rows(50_000)
    assert np.bincount(states).tolist() == [20_000, 10_000, 10_000, 10_000]
    healthy, pump, leak, breather = (readings[states == state].mean(axis=0) for state in range(4))
    assert healthy[2:] == pytest.approx([85.5, 123.75, 136.5, 130.1, 41.9, 73.2], abs=0.2)
    assert (pump - healthy)[4] == pytest.approx(20 * 0.6, abs=0.4)
    assert (leak - healthy)[7] == pytest.approx(-25 * 0.6, abs=0.3)
    assert (breather - healthy)[6] == pytest.approx(20 * 0.6, abs=0.3)


@pytest.mark.parametrize(
    ("fault", "severity", "message"),
    [("filter", 0.5, "did you mean|choose from"), ("filter_blocked", float("nan"), "from 0 to 1")],
)
def test_a_bad_injection_is_refused(fault, severity, message):
    with pytest.raises(InputError, match=message):
        Engine().inject(fault, severity)
