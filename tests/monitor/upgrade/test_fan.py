"""Format 1 with operating points, a rebaseline, second opinions and an imported network.

In `fan.db`, version 1 learned both faults, 2 added second opinions, 3 is a rebaseline, and 4
learned the health of the rebuilt fan. `fan.rebaselined.learner` is the learner of version 3.
"""

import lzma
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchwatch.config import load_config
from benchwatch.store import load_model
from benchwatch_adapters.store import Store
from benchwatch_bn.arrays import unpack
from benchwatch_bn.diagnosis import Cases, DiagnosisLearner, DiagnosisModel
from benchwatch_bn.diagnosis.upgrading import drawing, models
from benchwatch_bn.diagnosis.upgrading.cases import memory_of
from benchwatch_bn.diagnosis.upgrading.format_1 import OldMemory, OldState, stored_spec
from benchwatch_bn.features.history import AGE, follow, no_past
from benchwatch_bn.learning import OnlineLearner
from benchwatch_bn.opinions import Panel
from benchwatch_bn.storage import decode
from tests.monitor.upgrade.fan import FAULTS, FIXTURE, fan_rows


def unpacked(name):
    return lzma.decompress((FIXTURE / f"{name}.xz").read_bytes())


def opened(name, folder):
    (folder / "benchwatch.db").write_bytes(unpacked(f"{name}.db"))
    return Store(folder)


@pytest.fixture
def store(tmp_path):
    with opened("fan", tmp_path) as store:
        yield store


def assert_diagnoses(model, rebuilt):
    for number, state in enumerate(FAULTS):
        rows = fan_rows("healthy", 400, 99, rebuilt)
        rows[200:, 2:] += FAULTS[state]
        verdicts = model.tracker().track(rows, np.arange(400) == 0)
        assert verdicts.probabilities[30:200, 0].min() > 0.5, state
        assert verdicts.probabilities[240:, number].mean() > 0.9, state
        assert verdicts.unexplained[240:].mean() < 0.2, state


@pytest.mark.parametrize(("number", "rebuilt"), [(1, False), (4, True)])
def test_a_version_keeps_its_health_faults_edges_and_maturity(store, number, rebuilt):
    config, version = load_config(FIXTURE / "fan.toml"), store.models.version(number)
    model = load_model(config, store, number).diagnosis
    assert (model.beta, model.cases) == (version.beta, version.cases)
    assert set(model.network.edges) >= set(version.edges)
    assert_diagnoses(model, rebuilt)


def test_a_version_opens_without_its_store(store):
    assert_diagnoses(DiagnosisModel.from_bytes(store.models.part(4, "diagnosis")), rebuilt=True)


def test_a_version_is_fitted_once_and_on_real_cases_where_they_are_known(store, monkeypatch):
    config = load_config(FIXTURE / "fan.toml")
    store.models.set_learner(state=b"as after learning on")
    monkeypatch.delattr(drawing.Drawing, "read")
    first = load_model(config, store).diagnosis
    monkeypatch.delattr(models, "_CaseFinder")
    assert load_model(config, store).diagnosis.to_bytes() == first.to_bytes()


def test_a_learner_keeps_its_edges_and_the_faults_from_before_a_rebaseline(store):
    data, version = store.models.learner("state"), store.models.version(4)
    learner = DiagnosisLearner.from_bytes(data, stored_spec(store.models.part(4, "diagnosis")))
    model = learner.model()
    assert (model.beta, model.cases) == (version.beta, version.cases)
    assert set(model.network.edges) >= set(version.edges)
    assert_diagnoses(model, rebuilt=True)


def test_faults_wait_for_the_health_that_follows_a_rebaseline_and_outlive_another(store):
    spec = stored_spec(store.models.part(1, "diagnosis"))
    learner = DiagnosisLearner.from_bytes(unpacked("fan.rebaselined.learner"), spec)
    for run, rebuilt in enumerate([True, False], 100):
        assert learner.model() is None
        learner = DiagnosisLearner.from_bytes(learner.to_bytes(), spec)
        rows = fan_rows("healthy", 600, run, rebuilt)
        learner.learn(Cases(rows, np.zeros((600, 1), int), np.full(600, run)))
        assert_diagnoses(learner.model(), rebuilt)
        learner.rebaseline()


def test_the_past_of_a_stretch_survives_the_loss_of_the_steps_before_it(store):
    old = decode(store.models.learner("state"), tuple[OldState, bytes])[0]
    run = old.memory.runs == old.memory.runs[-1]
    whole = follow(old.memory.readings[run, :2], np.arange(150) == 0, no_past(2))
    rows = np.flatnonzero(run)[np.r_[:30, 100:150]]
    thinned = OldMemory(*(part[rows] for part in vars(old.memory).values()))
    memory, past = memory_of(replace(old, memory=thinned), 1500)
    assert_allclose(memory.history[:30], whole[:30], rtol=1e-6, atol=1e-6)
    assert_allclose(memory.history[30:, :, 0], whole[100:, :, 0], rtol=0.06)
    assert_allclose(past[AGE], 149)


def test_the_second_opinions_read_the_old_departures_and_name_the_faults(store):
    panel = Panel.from_bytes(Panel.from_bytes(store.models.part(2, "panel")).to_bytes())
    for state, shift in FAULTS.items():
        rows, starts = fan_rows(state, 400, 99), np.arange(400) == 0
        expected = panel.maps.expect(follow(rows[:, :2], starts, no_past(2))).values
        errors = (rows[:, 2:] - expected - shift)[40:] / [2, 0.5, 0.7]
        assert_allclose(np.sqrt((errors**2).mean(axis=0)), 1, atol=0.15)
        condition = panel.conditions.index({"trouble": state} if any(shift) else {})
        beliefs = panel.tracker(panel.spec).beliefs(rows, starts)[:, 60:, condition]
        assert (np.nan_to_num(beliefs).mean(axis=1) > 0.8).all(), state


def test_an_imported_network_stays_as_it_was(tmp_path):
    with opened("imported", tmp_path) as store:
        model = load_model(load_config(FIXTURE / "imported.toml"), store, 1).diagnosis
        data = store.models.learner("state")
    chances = model.tracker().track(np.ones((1, 1)), np.ones(1, bool)).probabilities
    assert_allclose(chances[0], np.array([0.08, 0.05, 0.09]) / 0.22, atol=0.01)
    saved = OnlineLearner.from_arrays(unpack(decode(data, tuple[OldState, bytes])[1]))
    learned = DiagnosisLearner.from_bytes(data, model.spec).model()
    assert (learned.network.to_dict(), learned.cases) == (saved.network.to_dict(), 120)
