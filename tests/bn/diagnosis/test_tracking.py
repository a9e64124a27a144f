from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchwatch_bn.diagnosis import DiagnosisModel
from benchwatch_bn.diagnosis.bench import FaultSpec, SensorSpec
from benchwatch_bn.diagnosis.verdicts import JUDGED, MISSING
from tests.support.benches import (
    RIG_FAULTS,
    RIG_SENSORS,
    YES_OR_NO,
    diagnose,
    learned,
    rig_cases,
    rig_lesson,
    rig_spec,
    rows_of,
)


@pytest.fixture(scope="module")
def labelled():
    return learned(rig_spec(), rig_lesson()).model()


@pytest.fixture(scope="module")
def day_one():
    return learned(rig_spec(effects=True), rig_cases(1, (400,))).model()


@pytest.fixture(params=["labelled", "day_one"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("size", [0.5, 1, 2])
@pytest.mark.parametrize("faults", [("clog",), ("heat",), ("clog", "leak"), tuple(RIG_FAULTS)])
def test_faults_are_named_alone_or_together_at_sizes_never_seen(model, faults, size):
    verdicts = diagnose(model, rig_cases(2, (60,), (80, *faults), size=size))
    present, truth = verdicts.probabilities[:, 1::2], np.isin([*RIG_FAULTS], faults)
    assert present[5:60].max() < 0.6
    assert np.median(present[100:, truth], axis=0).min() > 0.9
    assert present[100:, ~truth].max(initial=0) < 0.6
    assert verdicts.unexplained[100:].max() < 0.9


@pytest.mark.parametrize("size", [12, -12, 1e200])
@pytest.mark.parametrize("heat", [0, 7])
def test_a_sensor_that_no_fault_moves_is_the_suspect_also_beside_a_fault(model, size, heat):
    cases = rig_cases(2, (120,))
    cases.readings[60:] += [0, 0, heat, size, 0]
    verdicts = diagnose(model, cases)
    assert verdicts.unexplained[:60].max() < 0.1 < 0.9 < verdicts.healthy[:60].min()
    assert verdicts.healthy[75:].max() < 0.1 < 0.9 < verdicts.unexplained[75:].min()
    assert (verdicts.suspects[-1] > 0.5).tolist() == [name == "vibration" for name in RIG_SENSORS]
    assert verdicts.shifts[-1, 3] == pytest.approx(min(size, 1e4), rel=0.1)
    assert (verdicts.probabilities[-1, 1::2] > 0.6).tolist() == [False, heat > 0, False]


@pytest.mark.parametrize(("followed", "low", "high"), [(0, 0.9, 1), (1, 0, 0.1)])
def test_an_instrument_is_told_from_the_engine_by_whether_its_child_follows(followed, low, high):
    spec = rig_spec(faults=(), required=(("pressure", "flow"),))
    lesson, cases = rig_cases(1, (2000,)), rig_cases(2, (150,))
    model = learned(spec, lesson._replace(faults=lesson.faults[:, :0])).model()
    cases.readings[60:, :2] += [15, 9 * followed]
    verdicts = diagnose(model, cases)
    assert (verdicts.suspects[-1] > 0.5).tolist() == [True, False, False, False, False]
    assert low <= verdicts.instrument[-1, 0] <= high


def test_a_step_within_a_run_says_more_than_the_same_level_from_its_start(day_one):
    stepped, level = rig_cases(2, (3000,)), rig_cases(2, (3000,))
    stepped.readings[200:, 0] += 6
    level.readings[:, 0] += 6
    assert diagnose(day_one, stepped).healthy[300] < 0.1
    assert diagnose(day_one, level).healthy[20:].min() > 0.5


def test_a_fault_labelled_with_both_signs_is_named_at_any_size():
    lesson = rig_cases(1, (400,), (150, "heat"), (100,), (150, "heat"))
    lesson.readings[650:, 2] -= 14
    model = learned(rig_spec(), lesson).model()
    for size in (-5, -0.7, 4):
        verdicts = diagnose(model, rig_cases(2, (60,), (60, "heat"), size=size))
        assert verdicts.probabilities[-1, 3] > 0.9 > verdicts.unexplained[-1]


def restless(seed, *stretches):
    """Heat changes no mean, and makes the vibration eight times as noisy."""
    cases = rig_cases(seed, *stretches, size=0)
    cases.readings[:, 3] += 7 * cases.faults[:, 1] * (cases.readings[:, 3] - 5)
    return cases


def test_a_sensor_that_turns_restless_is_a_suspect_and_once_labelled_a_fault(day_one):
    trial, lessons = restless(9, (60,), (120, "heat")), [(300,), (200, "heat"), (200,)]
    verdicts = diagnose(day_one, trial)
    assert verdicts.unexplained[-1] > 0.9
    assert verdicts.suspects[-1].argmax() == 3
    model = learned(rig_spec(), *(restless(seed, *lessons) for seed in range(3))).model()
    heat = diagnose(model, trial).probabilities[:, 3]
    assert heat[:60].max() < 0.5 < 0.9 < np.median(heat[100:])


@pytest.mark.parametrize("noise", [0, 0.01])
def test_two_sensors_on_one_signal_diagnose_as_one_does(noise):
    def doubled(cases):
        copy = cases.readings[:, 0] + np.random.default_rng(0).normal(0, noise, len(cases.runs))
        return cases._replace(readings=np.column_stack([cases.readings, copy]))

    model = learned(rig_spec(sensors=(*RIG_SENSORS, "copy")), doubled(rig_lesson())).model()
    for size in (0.6, 1, 2):
        verdicts = diagnose(model, doubled(rig_cases(2, (60,), (60, "clog"), size=size)))
        assert verdicts.probabilities[80:, 1].min() > 0.9
        assert verdicts.unexplained.max() < 0.6


def test_one_wild_sample_raises_nothing(model):
    cases = rig_cases(2, (120,))
    cases.readings[60, 0] = 0
    verdicts = diagnose(model, cases)
    assert verdicts.unexplained.max() < 0.6
    assert (verdicts.probabilities[:, 1::2] > 0.9).sum() < 3


@settings(max_examples=10)
@given(cuts=st.lists(st.integers(0, 150), max_size=6))
def test_blocks_and_new_models_change_no_answer(labelled, cuts):
    cases = rig_cases(3, (50,), (50, "clog"), (50, "clog", "heat"))
    cases.readings[np.random.default_rng(0).random(cases.readings.shape) < 0.1] = np.nan
    starts, tracker, parts = np.arange(150) == 0, None, []
    for rows in np.split(np.arange(150), sorted(cuts)):
        tracker = DiagnosisModel.from_bytes(labelled.to_bytes()).tracker(tracker)
        parts.append(tracker.track(cases.readings[rows], starts[rows]))
    for whole, pieces in zip(diagnose(labelled, cases), zip(*parts, strict=True), strict=True):
        assert np.concatenate(pieces) == pytest.approx(whole, abs=1e-9)


def test_the_start_of_a_run_says_nothing_about_the_fault():
    opening_faulty = [rig_cases(seed, (30, "heat"), (200,)) for seed in range(4)]
    model = learned(rig_spec(), *opening_faulty).model()
    assert diagnose(model, rig_cases(9, (40,))).probabilities[:, 3].mean() < 0.02
    assert diagnose(model, rig_cases(9, (40, "heat"))).probabilities[:, 3].mean() > 0.9


def test_diagnosis_goes_on_without_a_sensor_and_no_gap_clears_a_fault(labelled):
    cases = rig_cases(2, (40,), (140, "clog"))
    cases.readings[:, 0] = cases.readings[100:] = np.nan
    verdicts = diagnose(labelled, cases)
    assert verdicts.probabilities[60:, 1].min() > 0.9
    assert verdicts.unjudged[70].tolist() == [MISSING, *[JUDGED] * 4]


def test_a_fault_whose_only_sensor_is_silent_is_not_ruled_out(model):
    cases, healthy = rig_cases(2, (150, "heat")), rig_cases(2, (150,))
    cases.readings[:, 2] = np.nan
    silent, heard = (diagnose(model, each).probabilities[-1, 3] for each in (cases, healthy))
    assert 5 * heard < silent < 0.6


def test_the_readings_that_moved_are_the_explanation(model):
    cases, tracker = rig_cases(2, (40,), (40, "clog")), model.tracker()
    verdicts = tracker.track(cases.readings, np.arange(80) == 0)
    weights = dict(zip(RIG_SENSORS, tracker.explain(70, 0), strict=True))
    assert min(weights.pop("pressure"), weights.pop("flow")) > 5 * max(weights.values())
    assert verdicts.expected[70] == pytest.approx([200, 30, 70, 5, 50], abs=0.3)
    assert verdicts.spread[70] == pytest.approx(1, abs=0.2)
    tracker.track(cases.readings[:20] + np.array([0, 0, 0, 20, 0]), np.arange(20) == 0)
    assert RIG_SENSORS[tracker.explain(19, None).argmax()] == "vibration"


@pytest.mark.parametrize("faults", [(), (FaultSpec("mystery", YES_OR_NO),)])
def test_a_bench_that_knows_no_fault_still_notices_one(faults):
    healthy = rig_cases(1, (300,))
    lesson = healthy._replace(faults=healthy.faults[:, : len(faults)])
    model = learned(replace(rig_spec(), faults=faults), lesson).model()
    verdicts = diagnose(model, rig_cases(2, (50,), (50, "leak")))
    assert verdicts.unexplained[49] < 0.01 < 0.9 < verdicts.unexplained[-1]
    assert verdicts.probabilities[49] == pytest.approx([1, 0] * len(faults), abs=0.01)
    assert verdicts.probabilities[-1] == pytest.approx([0.5, 0.5] * len(faults), abs=0.05)


def test_a_discrete_sensor_is_evidence_and_a_constant_one_is_ordinary():
    def switched(seed):
        cases = rig_cases(seed, (300,), (100, "heat"), size=0)
        cases.readings[:, 3], cases.readings[:, 4] = 2 * cases.faults[:, 1], 518.67
        return cases

    sensors = [
        SensorSpec(n, states=("off", "on", "tripped") * (n == "vibration")) for n in RIG_SENSORS
    ]
    model = learned(replace(rig_spec(), sensors=tuple(sensors)), switched(1)).model()
    verdicts = diagnose(model, switched(2))
    assert verdicts.probabilities[:300, 3].max() < 0.1 < 0.9 < verdicts.probabilities[310:, 3].min()
    assert verdicts.unexplained[:300].max() < 0.1
    never_seen = rows_of(switched(2), slice(60))
    never_seen.readings[:, 3] = 1
    assert diagnose(model, never_seen).unexplained[-1] > 0.9
