import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchwatch.config.profiles import profile_text
from benchwatch.simulator import Engine, Episode, Recording, play, steady_oil_rows
from benchwatch_bn.errors import InputError

EVERYTHING = ("fuel", "oil", "gas")
PROFILE = tomllib.loads(profile_text("engine"))


def columns(engine, recording):
    return dict(zip(engine.sensors, recording.readings.T, strict=True))


def shifts(*faults, severity=0.6, point=None, warm=True):
    """How far each settled reading moves, against a twin engine with the same noise."""
    healthy, faulty = (Engine(1, EVERYTHING, warm=warm) for _ in range(2))
    healthy.hold(point)
    faulty.hold(point)
    for fault in faults:
        faulty.inject(fault, severity)
    moved = (faulty.run(900).readings - healthy.run(900).readings)[400:].mean(axis=0)
    return dict(zip(healthy.sensors, moved, strict=True))


@given(st.lists(st.integers(1, 150), min_size=1, max_size=5), st.integers(0, 99))
def test_readings_do_not_depend_on_how_the_steps_are_cut(cuts, seed):
    whole, pieces = (Engine(seed, EVERYTHING, warm=False) for _ in range(2))
    whole.inject("plug_blocked", ramp=100)
    pieces.inject("plug_blocked", ramp=100)
    for _ in range(2):
        joined = Recording.join(pieces.run(cut) for cut in cuts)
        for expected, found in zip(whole.run(sum(cuts)), joined, strict=True):
            np.testing.assert_allclose(found, expected)
        whole.rest(50_000)
        pieces.rest(50_000)


def test_the_profile_names_the_engines_sensors_and_faults():
    engine = Engine()
    assert {name: sensor["unit"] for name, sensor in PROFILE["sensors"].items()} == {
        name: sensor.unit for name, sensor in engine.sensors.items()
    }
    assert tuple(PROFILE["faults"]) == engine.faults


@pytest.mark.parametrize("warm", [True, False])
@pytest.mark.parametrize("point", [None, (800, 0), (1500, 50), (3000, 0), (3000, 100)])
def test_the_profiles_effects_are_true_wherever_the_engine_runs(point, warm):
    for fault, table in PROFILE["faults"].items():
        moved = shifts(fault, point=point, warm=warm)
        found = {s: ("low", "still", "high")[int(np.sign(moved[s])) + 1] for s in table["effects"]}
        assert found == table["effects"], fault


def test_a_healthy_engine_keeps_the_profiles_limits():
    engine = Engine(warm=False)
    column = columns(engine, Recording.join(play(engine, 7 * 7200, shift=7200)))
    running = column["speed"] > PROFILE["running"]["above"]
    assert running.mean() > 0.99
    for name in ("fuel_pressure", "oil_pressure"):
        assert column[name][running].min() > PROFILE["sensors"][name]["limits"]["low"]


def test_faults_are_graded_and_coincide():
    slight, severe = (shifts("compressor_inlet_blocked", severity=s) for s in (0.2, 1))
    assert severe["exhaust_temperature"] > 4 * slight["exhaust_temperature"] > 0
    assert severe["intake_pressure"] < 4 * slight["intake_pressure"] < 0
    both = shifts("filter_blocked", "breather_blocked")
    assert both["fuel_pressure"] == pytest.approx(shifts("filter_blocked")["fuel_pressure"])
    assert both["rear_chamber_pressure"] == shifts("breather_blocked")["rear_chamber_pressure"] > 5
    assert both["speed"] == both["load"] == 0


def test_the_engine_warms_up_stops_and_starts_again():
    engine = Engine(warm=False)
    column = columns(engine, Recording.join(play(engine, 1500, [Episode("stop", 1000, 200)])))
    assert column["oil_temperature"][0] < 35 < 70 < column["oil_temperature"][999]
    assert abs(column["speed"][1050:1200]).max() < 20
    assert abs(column["oil_pressure"][1050:1200]).max() < 25
    assert column["speed"][1210:1220] == pytest.approx(800, abs=20)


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


def test_a_clog_grows_through_the_shifts_and_not_through_the_nights():
    clog = Episode("filter_blocked", 0, 3600, severity=1, ramp=3600)
    recording = Recording.join(play(Engine(), 3600, [clog], shift=1200))
    assert recording.severity.max(axis=1) == pytest.approx(np.arange(1, 3601) / 3600)


def test_lost_oil_pressure_shows_downstream_and_a_gain_on_its_sensor_does_not():
    lost, misread = (
        shifts("oil_pressure_low", severity=0.2),
        shifts("oil_pressure.gain", severity=-0.2),
    )
    assert lost["oil_pressure"] == pytest.approx(misread["oil_pressure"], abs=0.5)
    assert lost["oil_differential_pressure"] == pytest.approx(lost["oil_pressure"], abs=0.5)
    assert [name for name, moved in misread.items() if moved] == ["oil_pressure"]


@given(st.sampled_from([*Engine(systems=EVERYTHING).sensors]), st.sampled_from([-50, 20]))
def test_an_offset_moves_its_own_sensor_alone(sensor, size):
    moved = shifts(f"{sensor}.offset", severity=size)
    assert moved == pytest.approx(dict.fromkeys(moved, 0) | {sensor: size}, abs=0.3)


def test_failed_cooling_overheats_coolant_and_oil_and_is_not_called_healthy():
    engine = Engine()
    engine.hold((2400, 70))
    recording = Recording.join(play(engine, 4200, [Episode("cooling_failed", 600, 1200, 1)]))
    column = columns(engine, recording)
    assert column["coolant_temperature"][[599, 1799, -1]] == pytest.approx([89, 128, 89], abs=4)
    assert column["oil_temperature"][[599, 1799, -1]] == pytest.approx([98, 132, 98], abs=4)
    assert recording.faults[:, 0].tolist() == [0] * 600 + [-1] * 3000 + [0] * 600


def test_steady_oil_rows_show_each_fault():
    readings, states = steady_oil_rows(50_000)
    assert np.bincount(states).tolist() == [20_000, 10_000, 10_000, 10_000]
    healthy, pump, leak, breather = (readings[states == state].mean(axis=0) for state in range(4))
    engine = Engine()
    engine.hold((2550, 100))  # the middle of their range
    assert healthy == pytest.approx(engine.run(3000).readings[2000:, -8:].mean(axis=0), rel=0.04)
    assert (pump - healthy)[4] == pytest.approx(24 * 0.85 * 0.6, abs=0.4)
    assert (leak - healthy)[7] == pytest.approx(-25 * 0.6, abs=0.4)
    assert (breather - healthy)[6] == pytest.approx(26 * 0.85 * 0.6, abs=0.3)


@pytest.mark.parametrize(
    ("fault", "severity", "message"),
    [
        ("filter", 0.5, "did you mean|choose from"),
        ("intake_pressure.gain", 0.1, "did you mean|choose from"),
        ("filter_blocked", float("nan"), "from 0 to 1"),
    ],
)
def test_a_bad_injection_is_refused(fault, severity, message):
    with pytest.raises(InputError, match=message):
        Engine().inject(fault, severity)
