"""Every kind of edge binds, and what is shown and exported is what is scored."""

from dataclasses import replace

import numpy as np
import pytest

from benchwatch_bn import Inference
from benchwatch_bn.diagnosis import BenchSpec, Cases
from benchwatch_bn.diagnosis.bench import FaultSpec, SensorSpec
from benchwatch_bn.diagnosis.screening import odd_steps
from tests.support.benches import YES_OR_NO, diagnose, learned, rig_cases, rig_spec

SENSORS = SensorSpec("speed", True), SensorSpec("hum", True), *map(SensorSpec, ("head", "flow"))
SPEC = BenchSpec(SENSORS, (FaultSpec("leak", YES_OR_NO),))


def pump(seed, steps, leaking=slice(0), speeds=(1, 9)):
    """Head has a knee in speed. Flow follows head's noise, and leaks only at speed."""
    random = np.random.default_rng(seed)
    speed, hum = np.repeat(random.uniform(*speeds, (2, steps // 5)), 5, axis=1)
    noise, leak = random.normal(size=(2, steps)), np.zeros((steps, 1), int)
    leak[leaking] = 1
    head = 10 * np.minimum(speed, 5) - 40 + 3 * noise[0]
    flow = 6 * noise[0] + 0.5 * noise[1] - 6 * leak[:, 0] * (speed > 2)
    return Cases(np.column_stack([speed, hum, head, flow]), leak, np.full(steps, seed))


LESSON, TRIAL = pump(1, 2400, slice(1800, 2200)), pump(2, 300, slice(150, None))


def model_without(*edges):
    return learned(replace(SPEC, forbidden=edges), LESSON).model()


@pytest.fixture(scope="module")
def model():
    return learned(replace(SPEC, required=(("head", "flow"),)), LESSON).model()


def test_the_edges_are_learned_with_their_direction_and_size(model):
    effects = {(e.parent, e.child): (e.kind, e.size) for e in model.effects}
    assert set(effects) == set(model.network.edges)
    assert effects.pop(("speed", "head")) == ("swing", pytest.approx(16, rel=0.3))
    assert effects.pop(("head", "flow")) == ("slope", pytest.approx(2, rel=0.1))
    assert effects.pop(("leak", "flow"))[1] != 0
    assert not [parent for parent, _ in effects if parent == "hum"]


def test_a_map_is_curved_and_reads_only_the_points_with_an_edge(model):
    truth = 10 * np.minimum(TRIAL.readings[:, 0], 5) - 40
    assert np.abs(diagnose(model, TRIAL).expected[:, 2] - truth).mean() < 1
    assert np.ptp(diagnose(model_without(("speed", "head")), TRIAL).expected[100:, 2]) < 5


def test_an_edge_between_sensors_shows_a_fault_that_neither_shows_alone(model):
    apart = model_without(("head", "flow"), ("flow", "head"))
    joined, alone = (diagnose(each, TRIAL).probabilities[170:200, 1] for each in (model, apart))
    assert alone.mean() < 0.5 < 0.9 < joined.mean()


def test_a_fault_shifts_only_the_sensors_that_it_has_an_edge_to():
    verdicts = diagnose(model_without(("leak", "flow"), ("leak", "head")), TRIAL)
    assert verdicts.probabilities[-1, 1] < 0.6
    assert verdicts.unexplained[-1] > 0.9


def test_belief_holds_where_the_fault_does_not_show_and_clears_where_it_did(model):
    parts = pump(3, 200, slice(50, None), (6, 7)), pump(3, 200, speeds=(1, 1.5))
    cases = Cases(*map(np.concatenate, zip(*parts, pump(3, 100, speeds=(6, 7)), strict=True)))
    cases.readings[:, 1] = 5
    leak = diagnose(model, cases).probabilities[:, 1]
    assert leak[100:400].min() > 0.7
    assert leak[-1] < 0.5


@pytest.mark.parametrize("effects", [False, True])
def test_the_exported_network_names_what_the_tracker_names(effects):
    lesson = rig_cases(1, (400,), *[] if effects else [(200, "clog")])
    network = learned(rig_spec(effects), lesson).model().network
    inference, names = Inference(network, targets=["clog"]), ("pressure", "flow", "level")
    healthy, clogged = (dict(zip(names, x, strict=True)) for x in ((200, 30, 50), (192, 25, 50)))
    assert inference.query(healthy)["clog"]["present"] < 0.02
    assert inference.query(clogged)["clog"]["present"] > 0.98


def test_a_faulty_stretch_of_supposed_health_is_found():
    cases = pump(4, 1800)
    assert (odd_steps(SPEC, cases) == -1).all()
    cases.readings[700:1000, 2] -= 20
    odd = odd_steps(SPEC, cases)
    assert (odd[700:1000] == 2).all()
    assert (odd >= 0).sum() < 400
