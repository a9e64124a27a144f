"""What makes a real cell hard to judge is in the simulated one too."""

import numpy as np
import pytest

from benchwatch.simulator import Engine, Recording, play

SHIFT = 7200


@pytest.fixture(scope="module")
def week():
    """Each sensor's readings [day, step]."""
    engine = Engine(warm=False)
    readings = Recording.join(play(engine, 7 * SHIFT, shift=SHIFT)).readings
    return dict(zip(engine.sensors, readings.T.reshape(-1, 7, SHIFT), strict=True))


def held(engine, point, steps, sensor):
    engine.hold(point)
    return engine.run(steps).readings[:, [*engine.sensors].index(sensor)]


def test_the_programme_idles_dwells_and_ramps(week):
    speed = week["speed"]
    change = abs(np.diff(speed))
    assert 0.05 < (abs(speed - 800) < 30).mean() < 0.4
    assert (change < 20).mean() > 0.5
    assert (change > 150).mean() > 0.05


def test_each_shift_starts_cold_in_its_own_weather_and_ends_stopped(week):
    ambient, coolant = week["ambient_temperature"], week["coolant_temperature"]
    assert ambient.mean(axis=1).std() > 1
    assert coolant[:, 0] == pytest.approx(ambient[:, 0], abs=4)
    assert coolant[:, -1] == pytest.approx(86, abs=5)
    assert abs(week["speed"][:, -5:]).max() < 20


def test_readings_are_quantised_and_slow_ones_hold(week):
    assert set(np.diff(np.unique(week["oil_pressure"]) / 4) % 1) == {0}
    assert set(np.nonzero(np.diff(week["oil_level"]))[1] % 5) == {4}


def test_oil_pressure_has_a_knee_and_is_higher_on_cold_oil():
    def pressure(speed, warm=True):
        return held(Engine(warm=warm), (speed, 0), 60, "oil_pressure")[10:].mean()

    assert pressure(1300) - pressure(800) > 5 * (pressure(3000) - pressure(2500)) > 0
    assert pressure(800, warm=False) > 2 * pressure(800)


def test_boost_lags_a_step_of_load():
    engine = Engine(systems=("gas",))
    before = held(engine, (1800, 0), 60, "intake_pressure")[-1]
    after = held(engine, (1800, 100), 60, "intake_pressure")
    risen = (after - before) / (after[-1] - before)
    assert risen[1] < 0.7 < 0.9 < risen[10]
