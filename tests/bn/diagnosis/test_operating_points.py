"""On the simulated engine, after half an hour of commissioning."""

from dataclasses import replace

import numpy as np
import pytest

from benchwatch.simulator import Engine, Episode, Recording
from benchwatch_bn.diagnosis import Cases
from benchwatch_bn.diagnosis.bench import SensorSpec
from benchwatch_bn.diagnosis.screening import odd_steps
from benchwatch_bn.diagnosis.verdicts import JUDGED, Verdicts
from tests.support.benches import (
    diagnose,
    engine_cases,
    engine_spec,
    learned,
    rig_cases,
    rig_spec,
    rows_of,
)

FAULTS, SENSORS = Engine().faults, list(Engine().sensors)


@pytest.fixture(scope="module", params=["warm", "cold"])
def model(request):
    return learned(engine_spec(), engine_cases(0, 1800, warm=request.param == "warm")).model()


def believed(verdicts):
    """The faults and the suspect sensors that are above 0.9 for half a minute."""
    chances = np.column_stack([verdicts.probabilities[:, 1::2], verdicts.suspects])
    return set(np.array([*FAULTS, *SENSORS])[(chances > 0.9).sum(axis=0) > 30])


def test_a_cold_start_and_a_stop_raise_nothing_even_if_none_was_seen(model):
    cases = engine_cases(2, 1900, [Episode("stop", 1300, 300)], warm=False)
    assert not believed(diagnose(model, cases))


def test_new_weather_leaves_temperatures_unjudged_and_does_not_hide_a_fault(model):
    cases, ambient = engine_cases(2, 600), SENSORS.index("ambient_temperature")
    cases.readings[:, ambient] += 12
    cases.readings[300:, SENSORS.index("fuel_level")] *= 0.5
    verdicts = diagnose(model, cases)
    assert verdicts.unjudged[-1, SENSORS.index("fuel_temperature")] == ambient
    assert believed(verdicts) == {"fuel_level"}


def test_a_region_far_from_any_seen_is_unjudged_and_raises_nothing():
    engine, random, parts = Engine(0), np.random.default_rng(0), []
    for low, high in [((800, 0), (1800, 40))] * 30 + [((2400, 60), (3000, 100))] * 10:
        engine.hold(tuple(random.uniform(low, high)))
        parts.append(engine.run(60))
    recording = Recording.join(parts)
    cases = Cases(recording.readings, recording.faults, np.zeros(2400, int))
    verdicts = diagnose(learned(engine_spec(), rows_of(cases, slice(1800))).model(), cases)
    assert not believed(verdicts)
    assert verdicts.unjudged[-1, SENSORS.index("fuel_flow")] in (0, 1)  # speed or load


def test_failed_cooling_is_pinned_on_the_coolant_though_that_is_an_operating_point(model):
    verdicts = diagnose(model, engine_cases(2, 900, [Episode("cooling_failed", 300, 600, 1)]))
    assert "coolant_temperature" in believed(verdicts)
    assert verdicts.unexplained[-1] > 0.9


@pytest.mark.parametrize("silent", [[], [1], [6]])
def test_two_faults_are_named_from_effects_alone(model, silent):
    faults = {"fuel_pump_weak", "fuel_too_hot"}
    cases = engine_cases(4, 700, [Episode(fault, 300, 400, 1) for fault in faults])
    cases.readings[200:, silent] = np.nan
    verdicts = diagnose(model, cases)
    assert believed(Verdicts._make(part[300:] for part in verdicts)) == faults
    assert (verdicts.unjudged[-1] != JUDGED).any() or not silent


def test_a_sensors_error_is_mostly_not_named_as_a_fault_that_shares_the_sensor(model):
    """A map's own errors can happen to match a fault's other effects."""
    error = Episode("rear_return_temperature.offset", 900, 300, 25)
    days = [diagnose(model, engine_cases(seed, 1200, [error])) for seed in range(6, 12)]
    assert max(each.healthy[-1] for each in days) < 0.3
    assert sum(believed(each) == {"rear_return_temperature"} for each in days) >= 4


def test_no_cut_of_the_stream_and_no_new_tracker_changes_an_answer(model):
    cases, tracker, parts = engine_cases(8, 600, [Episode("fuel_pump_weak", 200, 200)]), None, []
    for rows in np.split(np.arange(600), [208, 208, 300, 410, 440]):
        tracker = model.tracker(tracker)
        parts.append(tracker.track(cases.readings[rows], rows == 0).probabilities)
    assert np.vstack(parts) == pytest.approx(diagnose(model, cases).probabilities, abs=1e-6)


def test_slow_degradation_does_not_become_normal_under_a_new_model(model):
    cases = engine_cases(5, 6000, [Episode("fuel_pump_weak", 0, 6000, 1, ramp=6000)])
    before = model.tracker()
    before.track(cases.readings[:5000], np.arange(5000) == 0)
    after = model.tracker(before).track(cases.readings[5000:], np.zeros(1000, bool))
    assert after.probabilities[:, 2 * FAULTS.index("fuel_pump_weak") + 1].min() > 0.9


def test_a_warm_up_is_no_odd_stretch_and_a_fault_is():
    cases = engine_cases(3, 1800, [Episode("fuel_pump_weak", 900, 300)], warm=False)
    odd = odd_steps(engine_spec(), cases._replace(faults=0 * cases.faults)) >= 0
    assert odd[920:1180].mean() > 0.9
    assert not odd[:800].any()


def test_a_sensor_that_ignores_the_operating_point_is_evidence_from_the_start():
    spec = rig_spec(effects=True)
    spec = replace(spec, sensors=(*spec.sensors[:3], SensorSpec("speed", True), spec.sensors[4]))
    for seed in range(4):
        lesson, trial = rig_cases(seed, (600,)), rig_cases(9, (30, "heat"))
        lesson.readings[:, 3] += 20
        trial.readings[:, 3] += 20
        assert diagnose(learned(spec, lesson).model(), trial).probabilities[12:, 3].mean() > 0.9
