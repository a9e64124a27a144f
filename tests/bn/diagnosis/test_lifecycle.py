from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchwatch_bn import DiscreteNode, Inference, InputError, Network
from benchwatch_bn.diagnosis import BenchSpec, Cases, DiagnosisLearner, DiagnosisModel, memory
from benchwatch_bn.diagnosis.bench import UNLABELLED, FaultSpec, SensorSpec
from benchwatch_bn.diagnosis.verdicts import JUDGED, UNLEARNED
from tests.support.benches import (
    RIG_SENSORS,
    YES_OR_NO,
    diagnose,
    learned,
    rig_cases,
    rig_lesson,
    rig_spec,
    rows_of,
)

TRIAL = rig_cases(7, (60,), (60, "clog"))


def names_the_clog(learner, readings=TRIAL.readings, state=1):
    clog = diagnose(learner.model(), TRIAL._replace(readings=readings)).probabilities[:, state]
    return clog[5:60].max() < 0.5 and np.quantile(clog[80:], 0.1) > 0.9


def test_there_is_no_model_until_health_is_known():
    unlabelled = rig_cases(1, (200,))
    unlabelled.faults[:] = UNLABELLED
    learner = learned(rig_spec(), unlabelled, rig_cases(2, (100, "clog")), rig_cases(3, (20,)))
    assert learner.model() is None
    learner.learn(rig_cases(4, (20,)))
    assert learner.model().cases == 140


@pytest.mark.parametrize("steps", [1, 3, 30])
def test_a_fault_labelled_for_a_moment_does_no_harm(steps):
    model = learned(rig_spec(effects=True), rig_cases(1, (300,), (steps, "clog"))).model()
    probabilities = diagnose(model, TRIAL).probabilities
    assert probabilities[5:60, 1::2].max() < 0.5 < 0.9 < np.median(probabilities[80:, 1])


def test_a_restored_learner_goes_on_exactly():
    lesson = rig_lesson()
    first, second = rows_of(lesson, slice(480)), rows_of(lesson, slice(480, None))
    restored = DiagnosisLearner.from_bytes(learned(rig_spec(), first).to_bytes(), rig_spec())
    restored.learn(second)
    assert restored.model().to_bytes() == learned(rig_spec(), first, second).model().to_bytes()


@pytest.mark.parametrize(("data", "cause"), [(b"\x92\x09\x00", "format 9"), (b"junk", "damaged")])
def test_foreign_bytes_are_refused_by_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        DiagnosisModel.from_bytes(data)


def test_a_bench_too_wide_to_hold_is_refused_at_once():
    with pytest.raises(InputError, match="these states allow 790 sensors"):
        DiagnosisLearner(rig_spec(sensors=[f"s{n}" for n in range(800)]))


def test_endless_health_is_bounded_and_does_not_push_out_a_fault(monkeypatch):
    monkeypatch.setattr(memory, "HEALTHY_CASES", 600)
    learner = learned(rig_spec(), rig_lesson(), *(rig_cases(seed, (2000,)) for seed in (2, 3)))
    assert (learner.held_out().faults == 0).all(axis=1).sum() == 600
    assert names_the_clog(learner)


def test_gaps_in_training_cases_lose_nothing():
    lesson = rig_lesson()
    lesson.readings[np.random.default_rng(0).random(lesson.readings.shape) < 0.2] = np.nan
    lesson.readings[:, 3], lesson.readings[100, 0] = np.nan, 1e9
    assert names_the_clog(learned(rig_spec(), lesson))


def test_sensors_come_and_go_and_the_rest_is_kept():
    learner = learned(rig_spec(), rig_lesson())
    learner.respecify(rig_spec(sensors=("new", *RIG_SENSORS[:-1])))
    readings = np.roll(TRIAL.readings, 1, axis=1)
    assert names_the_clog(learner, readings)
    healthy = rig_cases(5, (200,))
    learner.learn(healthy._replace(readings=np.roll(healthy.readings, 1, axis=1)))
    assert names_the_clog(learner, readings)
    assert diagnose(learner.model(), TRIAL._replace(readings=readings)).expected[0, 0] > 49


def test_faults_and_states_come_and_go_and_the_rest_is_kept():
    clog = FaultSpec("clog", ("healthy", "slight", "present"))
    spec = replace(rig_spec(), faults=(FaultSpec("new", YES_OR_NO), clog))
    learner = DiagnosisLearner.from_bytes(learned(rig_spec(), rig_lesson()).to_bytes(), spec)
    assert names_the_clog(learner, state=4)
    assert diagnose(learner.model(), rig_cases(2, (60, "leak"))).unexplained[-1] > 0.9


def test_a_rebaseline_forgets_health_and_keeps_the_faults():
    learner, offsets = learned(rig_spec(), rig_lesson()), np.array([-8, -5, 20, 0, 0])
    learner.rebaseline()
    assert learner.model() is None
    healthy = rig_cases(5, (300,))
    learner.learn(healthy._replace(readings=healthy.readings + offsets))
    assert names_the_clog(learner, TRIAL.readings + offsets)


def test_a_rezero_takes_one_sensors_new_level_and_keeps_the_rest():
    learner, offsets = learned(rig_spec(), rig_lesson()), np.array([30, 0, 0, 0, 0])
    for seed in (5, 6):
        learner.rezero(["pressure"])
        assert diagnose(learner.model(), TRIAL).unjudged[0].tolist() == [UNLEARNED, *[JUDGED] * 4]
        healthy, offsets = rig_cases(seed, (100,)), -offsets
        learner.learn(healthy._replace(readings=healthy.readings + offsets))
        assert names_the_clog(learner, TRIAL.readings + offsets)


def test_a_change_that_the_learner_detects_reaches_the_diagnosis():
    learner, offsets = learned(rig_spec(), rig_lesson(), rig_cases(1, (2000,))), [0, 0, 0, 20, 0]
    later = rig_cases(5, (2400,))
    for rows in np.split(np.arange(2400), 4):
        learner.learn(rows_of(later._replace(readings=later.readings + offsets), rows))
    verdicts = diagnose(learner.model(), TRIAL._replace(readings=TRIAL.readings + offsets))
    assert (verdicts.expected[0, 3], verdicts.spread[0, 3]) == pytest.approx((25, 1), abs=0.2)
    assert verdicts.probabilities[-1, 1] > 0.9


def test_a_forbidden_edge_keeps_a_sensor_from_speaking_for_a_fault():
    model = learned(rig_spec(forbidden=(("heat", "temperature"),)), rig_lesson()).model()
    assert diagnose(model, rig_cases(2, (80, "heat"))).probabilities[40:, 3].max() < 0.9


def test_an_imported_network_diagnoses_unlearned_with_its_exact_posterior():
    network = Network(
        [
            DiscreteNode("pump", ("worn", "fine"), (), np.array([0.1, 0.9])),
            DiscreteNode("head", ("low", "ok"), ("pump",), np.array([[0.9, 0.1], [0.2, 0.8]])),
            DiscreteNode(
                "dial", ("low", "ok", "bent"), ("head",), np.array([[0.8, 0.2, 0], [0.1, 0.9, 0]])
            ),
        ]
    )
    sensors = SensorSpec("other"), SensorSpec("dial", states=("ok", "low", "bent"))
    spec = BenchSpec(sensors, (FaultSpec("pump", ("healthy", "worn")),), imported=network)
    learner = DiagnosisLearner(spec)
    tracker = DiagnosisModel.from_bytes(learner.model().to_bytes()).tracker()
    verdicts = tracker.track(np.array([[0.0, 1]] + [[0, 2]] * 12), np.arange(13) == 0)
    exact = Inference(network, targets=["pump"]).query({"dial": "low"})["pump"]
    assert verdicts.probabilities[0] == pytest.approx([exact["fine"], exact["worn"]])
    assert tracker.explain(0, 0) == pytest.approx([0, np.log(9 * exact["worn"] / exact["fine"])])
    assert verdicts.unexplained[-1] > 0.9
    assert verdicts.probabilities[-1] == pytest.approx(0.5)

    worn = np.arange(600) % 2
    learner.learn(Cases(np.column_stack([worn, worn]) * 1.0, worn[:, None], np.zeros(600, int)))
    taught = learner.model().tracker().track(np.array([[0.0, 1]]), np.ones(1, bool))
    assert taught.probabilities[0, 1] > 0.7


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 2**32 - 1))
def test_any_small_awkward_bench_gives_probabilities_that_add_up(seed):
    random = np.random.default_rng(seed)
    steps, count = int(random.choice([60, 150, 500])), int(random.integers(1, 6))
    points = [False, *(random.random(count - 1) < 0.5)]
    sensors = [
        SensorSpec(f"s{n}", bool(is_point), ("a", "b", "c") * int(random.random() < 0.25))
        for n, is_point in enumerate(points)
    ]
    readings = random.normal(size=(steps, count)).cumsum(axis=0) * random.choice(
        [0, 1e-6, 1, 1e9], count
    )
    readings = (readings + random.choice([0, 100], count)).round(int(random.choice([0, 9])))
    for column, sensor in zip(readings.T, sensors, strict=True):
        column[:] = random.integers(0, random.integers(1, 4), steps) if sensor.states else column
    readings[:, 1:][random.random((steps, count - 1)) < random.choice([0, 0.3, 1], count - 1)] = (
        np.nan
    )
    faults = (np.arange(steps) >= steps - random.choice([0, 1, 15])).astype(int)[:, None]
    cases = Cases(readings, faults, np.arange(steps) // random.choice([7, 100, 1000]))
    effects = {"present": {"s0": "low"}} if random.random() < 0.5 else {}
    spec = BenchSpec(tuple(sensors), (FaultSpec("fault", YES_OR_NO, effects),))
    tracker = DiagnosisModel.from_bytes(learned(spec, cases).model().to_bytes()).tracker()
    verdicts = tracker.track(readings[::-1], np.arange(steps) % 90 == 0)
    assert verdicts.probabilities.sum(axis=1) == pytest.approx(1)
    for chances in (verdicts.probabilities, verdicts.unexplained, verdicts.suspects):
        assert ((chances >= 0) & (chances <= 1)).all()
    assert np.isfinite([tracker.explain(steps - 1, fault) for fault in (0, None)]).all()
