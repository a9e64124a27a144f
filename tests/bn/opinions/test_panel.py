"""The panel beside a stand-in for the network, so that each test says what the network believes."""

import subprocess
import sys
from dataclasses import replace
from itertools import count, pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from benchwatch_bn import InputError
from benchwatch_bn.arrays import pack, unpack
from benchwatch_bn.diagnosis import BenchSpec, Cases, DiagnosisLearner
from benchwatch_bn.diagnosis.bench import FaultSpec, SensorSpec
from benchwatch_bn.opinions import Panel, fit_panel
from benchwatch_bn.opinions.panel import training
from benchwatch_bn.opinions.panel.scoring import calibration_error, fit_weights

SPEC = BenchSpec(
    (SensorSpec("speed", operating_point=True), *map(SensorSpec, ("pressure", "flow", "heat"))),
    (
        FaultSpec("clog", ("healthy", "mild", "burst"), {"burst": {"flow": "high"}}),
        FaultSpec("rub", ("healthy", "present")),
    ),
)
HEALTHY, CLOG, RUB = (0, 0), (1, 0), (0, 1)
UNSURE = [0.5, 0.5, 0, 0.8, 0.2]


def steps(*stretches, seed=0):
    faults = np.concatenate([np.tile(label, (length, 1)) for label, length in stretches])
    noise = np.random.default_rng(seed).normal(size=(len(faults), 4))
    readings = noise * [100, 2, 0.5, 1] + [2000, 0, 0, 70]
    readings[:, 1:3] += readings[:, :1] / [8, 50]
    readings[:, [1, 3]] += faults * [-8, 4]
    return readings, faults


def learner_of(*stretches, runs=4):
    readings, faults = steps(*stretches * runs)
    learner = DiagnosisLearner(SPEC)
    learner.learn(Cases(readings, faults, np.arange(len(faults)) * runs // len(faults)))
    return learner


def pool(tracker, readings, network=UNSURE, unexplained=0.0, unfamiliar=False):
    n = len(readings)
    verdicts = SimpleNamespace(
        probabilities=np.tile(np.array(network, float), (n, 1)),
        unexplained=np.full(n, unexplained),
        unfamiliar=np.full(n, unfamiliar),
    )
    return tracker.pool(readings, np.zeros(n, bool), verdicts)


@pytest.fixture(scope="module", autouse=True)
def small_methods():
    """The same methods with little work, and one width each."""
    with pytest.MonkeyPatch.context() as patch:
        for name, method in training.METHODS.items():
            settings = method.classifier.get_params() | {"max_rows": 150}
            settings |= {"iterations": 20} if "iterations" in settings else {}
            small = method._replace(
                classifier=type(method.classifier)(**settings), shapes=((4, {}),)
            )
            patch.setitem(training.METHODS, name, small)
        yield


@pytest.fixture(scope="module")
def learner():
    return learner_of((HEALTHY, 150), (CLOG, 50), (HEALTHY, 30), (RUB, 50))


def beside_a_clueless_network(learner):
    held = learner.held_out()
    held = held._replace(probabilities=np.tile(UNSURE, (len(held.faults), 1)))
    clueless = SimpleNamespace(spec=SPEC, departures=learner.departures, held_out=lambda: held)
    return fit_panel(clueless, clock=count().__next__)


@pytest.fixture(scope="module")
def panel(learner):
    return beside_a_clueless_network(learner)


@pytest.mark.parametrize("runs", [1, 2])
def test_weight_is_not_earned_on_too_few_runs(runs):
    panel = beside_a_clueless_network(learner_of((HEALTHY, 200), (CLOG, 100), runs=runs))
    network, logistic, *_ = panel.comparison
    assert logistic.log_loss < network.log_loss / 2
    assert network.weight == 1


def test_opinions_that_help_get_the_weight_and_name_the_fault(panel):
    network, *_, pooled = panel.comparison
    assert pooled.log_loss < 0.6 * network.log_loss
    assert sum(panel.weights.values()) == pytest.approx(1)
    readings, _ = steps((HEALTHY, 60), (CLOG, 40), (RUB, 40), seed=1)
    probabilities, opinions = pool(panel.tracker(SPEC), readings)
    assert probabilities[59, 0] > 0.65 < probabilities[99, 1]
    assert probabilities[139, 4] > 0.5
    mean = sum(panel.weights[name] * opinions[name][-1] for name in panel.names)
    assert_allclose(probabilities[-1], mean + panel.weights["network"] * np.array(UNSURE))


def test_a_method_that_does_not_help_gets_no_weight():
    rng, truth = np.random.default_rng(0), np.zeros((2000, 1), int)
    network = rng.uniform(0.6, 0.9, 2000)
    chances = np.array(
        [network, network + rng.normal(0, 0.02, 2000), rng.random(2000), network + 0.09]
    )
    states, credited = np.stack([chances, 1 - chances], axis=-1), np.ones(2000, bool)
    assert_array_equal(fit_weights(states[0], states[1:3], truth, credited), [0, 0])
    assert_allclose(fit_weights(states[0], states[1:], truth, credited), [0, 0, 0.5], atol=1e-6)


def test_calibration_error_is_the_gap_within_each_bin():
    confidence, right = np.array([0.95, 0.95, 0.55, 0.55]), np.array([True, False, True, True])
    assert calibration_error(confidence, right) == pytest.approx(0.45)


@given(st.lists(st.integers(0, 90), max_size=4))
def test_any_cutting_into_blocks_gives_the_same_answers(panel, cuts):
    readings, _ = steps((HEALTHY, 50), (CLOG, 40), seed=2)
    readings[60, 1] = np.nan
    whole, tracker, parts = pool(panel.tracker(SPEC), readings), None, []
    for start, end in pairwise([0, *sorted(cuts), 90]):
        tracker = panel.tracker(SPEC, tracker)
        parts.append(pool(tracker, readings[start:end]).probabilities)
    assert_allclose(np.concatenate(parts), whole.probabilities, atol=1e-9)


@pytest.mark.parametrize("reading", [np.nan, -1e4, 1e300], ids=["missing", "far", "absurd"])
def test_opinions_abstain_on_a_reading_that_they_cannot_judge(panel, reading):
    readings, _ = steps((HEALTHY, 60), seed=3)
    readings[-1, 1] = reading
    probabilities, opinions = pool(panel.tracker(SPEC), readings)
    assert all(np.isnan(one[-1]).all() and np.isfinite(one[-2]).all() for one in opinions.values())
    assert_array_equal(probabilities[-1], UNSURE)


@pytest.mark.parametrize(
    "verdict",
    [
        {"unexplained": 0.9},
        {"unfamiliar": True},
        {"network": [0.03, 0.02, 0.95, 1, 0]},
        {"network": [0.05, 0.95, 0, 0.05, 0.95]},
    ],
    ids=["unexplained", "unfamiliar", "untrained state", "untrained pair"],
)
def test_opinions_abstain_beyond_what_they_were_trained_on(panel, verdict):
    probabilities, opinions = pool(panel.tracker(SPEC), steps((HEALTHY, 60))[0], **verdict)
    assert np.isnan(list(opinions.values())).all()
    assert_array_equal(probabilities[-1], verdict.get("network", UNSURE))


@given(st.lists(st.floats(1e-9, 1), min_size=5, max_size=5))
def test_an_untrained_state_or_pair_keeps_the_networks_probability(panel, odds):
    clog, rub = np.divide(odds[:3], sum(odds[:3])), np.divide(odds[3:], sum(odds[3:]))
    pooled = pool(panel.tracker(SPEC), steps((HEALTHY, 30))[0], [*clog, *rub]).probabilities
    assert_allclose(pooled[:, 2], clog[2], atol=1e-12)
    assert (pooled[:, [1, 4]] >= clog[1] * rub[1] - 1e-12).all()
    assert_allclose(np.add.reduceat(pooled, [0, 3], axis=1), 1)


def test_a_panel_outlives_new_sensors_and_faults_but_not_the_loss_of_one(panel):
    leak = FaultSpec("leak", ("healthy", "present"))
    grown = BenchSpec((*SPEC.sensors[::-1], SensorSpec("level")), (leak, *SPEC.faults))
    readings, _ = steps((CLOG, 50), seed=4)
    before = pool(panel.tracker(SPEC), readings).probabilities
    after = pool(panel.tracker(grown), np.c_[readings[:, ::-1], np.ones(50)], [1, 0, *UNSURE])
    assert panel.fits(grown)
    assert_allclose(after.probabilities[:, 2:], before, atol=1e-12)
    assert not panel.fits(replace(SPEC, sensors=SPEC.sensors[:-1]))
    assert not panel.fits(replace(SPEC, faults=SPEC.faults[:1]))


def test_round_trip_and_damage(panel):
    loaded, readings = Panel.from_bytes(panel.to_bytes()), steps((RUB, 50))[0]
    assert loaded.comparison == panel.comparison
    assert_array_equal(*(pool(p.tracker(SPEC), readings).probabilities for p in (panel, loaded)))
    stored = unpack(panel.to_bytes())
    for name in set(stored) - {"header"}:
        for damaged in (stored[name] * np.nan, np.zeros((7, 7, 7, 7))):
            with pytest.raises(InputError, match="cannot load the second opinions"):
                Panel.from_bytes(pack(stored | {name: damaged}))


def test_loading_a_panel_imports_no_training_library(panel):
    code = (
        "import sys; from benchwatch_bn.opinions import Panel;"
        "Panel.from_bytes(sys.stdin.buffer.read());"
        "print({'sklearn', 'scipy.optimize', 'scipy.stats'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], input=panel.to_bytes(), capture_output=True)
    assert done.stdout.strip() == b"set()", done.stderr


def test_searches_stop_with_their_budget_and_progress_only_rises(learner):
    clock, fractions = count(), []
    panel = fit_panel(
        learner, clock=lambda: next(clock), search_seconds=10, progress=fractions.append
    )
    assert 20 < next(clock) < 200
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert panel.comparison[-1].accuracy > 0.95


def test_runs_too_short_for_a_window_still_give_opinions():
    panel = fit_panel(learner_of((HEALTHY, 12), (CLOG, 6), runs=40), clock=count().__next__)
    assert all(line.answered > 0.9 for line in panel.comparison)


def test_a_glitch_in_training_does_not_widen_what_an_opinion_thinks_it_knows():
    readings, faults = steps((HEALTHY, 300), (CLOG, 100))
    readings[50, 1] = 1e9
    learner = DiagnosisLearner(SPEC)
    learner.learn(Cases(readings, faults, np.zeros(400, int)))
    panel = fit_panel(learner, clock=count().__next__)
    assert all(np.abs(opinion.bounds).max() < 1e4 for opinion in panel.opinions.values())


def test_one_condition_is_too_few():
    with pytest.raises(InputError, match="too few labels"):
        fit_panel(learner_of((HEALTHY, 200), (CLOG, 2)), clock=count().__next__)
