from dataclasses import replace

import numpy as np
import pytest

from benchwatch.simulator import Engine, Episode
from benchwatch_bn.diagnosis import Cases
from benchwatch_bn.diagnosis.bench import SensorSpec
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.tracking.patience import Patience
from tests.support.benches import diagnose, engine_cases, engine_spec, learned, rig_cases, rig_spec

FAULTS = Engine().faults


@pytest.fixture(scope="module", params=["warm", "cold"])
def model(request):
    return learned(engine_spec(), engine_cases(1, 1800, warm=request.param == "warm")).model()


def raised(verdicts):
    """The faults, and `unexplained`, that stay above 0.9 for three diagnosed steps."""
    chances = np.column_stack([verdicts.probabilities[:, 1::2], verdicts.unexplained])
    high = (chances > 0.9) & ~verdicts.unfamiliar[:, None]
    return set(np.array([*FAULTS, "unexplained"])[(high[2:] & high[1:-1] & high[:-2]).any(axis=0)])


def test_load_changes_warm_up_and_a_stop_raise_nothing(model):
    verdicts = diagnose(model, engine_cases(2, 4000, [Episode("stop", 1500, 300)], warm=False))
    assert not raised(verdicts)
    assert not verdicts.unfamiliar[-1000:].any()


def test_a_region_never_seen_is_unfamiliar(model):
    engine = Engine(3)
    engine.hold((1600, 10))
    recording = engine.run(200)
    assert diagnose(model, Cases(recording.readings, None, np.zeros(200))).unfamiliar[20:].all()


@pytest.mark.parametrize("silent", [[], [0], [1]])
def test_a_fuel_and_an_oil_fault_are_named_from_effects_alone(model, silent):
    faults = {"fuel_pump_weak", "drain_cock_leaking"}
    cases = engine_cases(4, 600, [Episode(fault, 300, 300) for fault in faults])
    cases.readings[200:, silent] = np.nan
    assert raised(diagnose(model, cases)) == faults


@pytest.mark.parametrize("fault", ["breather_blocked", "drain_cock_leaking"])
def test_what_lingers_after_a_repair_is_not_named_as_a_related_fault(model, fault):
    cases = engine_cases(6, 750, [Episode(fault, 300, 300, 1.0)])
    assert raised(diagnose(model, cases)) - {"unexplained"} == {fault}


def test_a_fault_that_sets_in_is_not_named_as_the_relative_of_its_fastest_sensor(model):
    cases = engine_cases(9, 500, [Episode("scavenge_pump_damaged", 300, 200)])
    assert raised(diagnose(model, cases)) == {"scavenge_pump_damaged"}


def test_a_related_fault_that_follows_a_repair_is_named_however_the_stream_is_cut(model):
    episodes = [Episode("breather_blocked", 200, 200, 1.0), Episode("drain_cock_leaking", 400, 200)]
    cases, tracker, parts = engine_cases(8, 600, episodes), None, []
    whole = diagnose(model, cases)
    assert raised(whole) - {"unexplained"} == {episode.fault for episode in episodes}
    assert whole.probabilities.reshape(600, -1, 2).sum(axis=2) == pytest.approx(1)
    for rows in np.split(np.arange(600), [208, 208, 300, 410, 440]):
        tracker = model.tracker(tracker)
        parts.append(tracker.track(cases.readings[rows], rows == 0).probabilities)
    assert np.vstack(parts) == pytest.approx(whole.probabilities, abs=1e-9)


@pytest.mark.parametrize(
    ("before", "after", "waits"), [(1, 1, [0]), (5, 5, range(5, 12)), (1e6, 3, range(100, 300))]
)
def test_the_wait_is_none_if_slight_short_if_steady_and_always_ends(model, before, after, waits):
    layout, state = Layout(model.spec), 2 * FAULTS.index("plug_blocked") + 1
    health, fault = layout.membership([(), (state,)])
    given = np.repeat([health, 0.08 * health + 0.92 * fault], 300, axis=0)
    layers = np.ones((4, 600, len(layout.evidence))) * np.repeat([before, after], 300)[:, None]
    published = Patience(layout, model.parameters).apply(given, layers, np.arange(600) == 0)
    assert (published[300:, state] < 0.9).sum() in waits


def test_slow_degradation_does_not_become_normal(model):
    cases = engine_cases(5, 4000, [Episode("filter_blocked", 0, 4000, 0.4, ramp=4000)])
    verdicts = diagnose(model, cases)
    assert raised(verdicts) - {"unexplained"} == {"filter_blocked"}
    assert np.median(verdicts.probabilities[2000:, 2 * FAULTS.index("filter_blocked") + 1]) > 0.99


def test_a_sensor_that_ignores_the_operating_point_is_evidence_from_the_first_step():
    spec = rig_spec(effects=True)
    spec = replace(spec, sensors=(*spec.sensors[:3], SensorSpec("speed", True), spec.sensors[4]))
    for seed in range(4):
        lesson, trial = rig_cases(seed, (600,)), rig_cases(9, (30, "heat"))
        lesson.readings[:, 3] += 20
        trial.readings[:, 3] += 20
        assert diagnose(learned(spec, lesson).model(), trial).probabilities[5:, 3].mean() > 0.9
