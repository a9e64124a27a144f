import json
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris, make_circles, make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from benchwatch_bn import InputError
from benchwatch_bn.arrays import pack, unpack
from benchwatch_bn.opinions import (
    Budget,
    DbnElmClassifier,
    FuzzyBayesClassifier,
    LogisticClassifier,
    RvmClassifier,
    TanClassifier,
)
from benchwatch_bn.opinions.methods.swarm import FishSchool, integer_swarm
from benchwatch_bn.opinions.methods.validation import log_loss, stratified_folds, stratified_sample

X, Y = load_iris(return_X_y=True)
QUICK = [
    LogisticClassifier(),
    FuzzyBayesClassifier(),
    TanClassifier(iterations=20),
    RvmClassifier(iterations=20),
    DbnElmClassifier(epochs=1, iterations=10),
]
each_method = pytest.mark.parametrize("method", QUICK, ids=lambda method: type(method).__name__)


@each_method
def test_passes_the_estimator_checks(method):
    check_estimator(clone(method).set_params(calibrate=method is QUICK[0]), on_skip=None)


@each_method
def test_works_in_a_pipeline_under_a_grid_search(method):
    grid = {f"{type(method).__name__.lower()}__max_rows": [6, 100]}
    search = GridSearchCV(make_pipeline(StandardScaler(), method), grid, cv=2).fit(X, Y)
    assert search.best_score_ > 0.85


@each_method
def test_round_trip_gives_identical_output(method):
    x, y = load_iris(return_X_y=True, as_frame=True)
    fitted = clone(method).fit(x, y.map({0: "healthy", 1: "worn", 2: "leak"}))
    loaded = type(method).from_bytes(fitted.to_bytes())
    assert_array_equal(loaded.predict_proba(x), fitted.predict_proba(x))
    assert_array_equal(loaded.predict(x), fitted.predict(x))
    assert list(loaded.feature_names_in_) == list(x.columns)


@each_method
def test_every_damaged_array_is_refused(method):
    stored = unpack(clone(method).fit(X, Y).to_bytes())
    header = json.loads(str(stored["header"]))
    damages = [{"header": np.array(json.dumps(header | {"version": 99}))}]
    for name, array in stored.items():
        if name != "header":
            damages += [{name: array * np.nan}, {name: array[None]}]
    damages += [{"features": stored["features"] + 4}, {"unit": stored["unit"][1:]}]
    for data in [b"", b"junk", pack(stored)[:-40], *(pack(stored | damage) for damage in damages)]:
        with pytest.raises(InputError, match="cannot load"):
            type(method).from_bytes(data)


@each_method
@given(arrays(float, (8, 2), elements=st.sampled_from([0, 1e-9, 1, -3, 1e9])))
def test_constant_tied_and_extreme_columns_give_probabilities(method, x):
    probabilities = clone(method).fit(x, np.arange(8) % 2).predict_proba(np.vstack([x, -1e6 * x]))
    assert (probabilities >= 0).all()
    assert_allclose(probabilities.sum(axis=1), 1)


def test_calibration_lowers_the_log_loss_and_needs_five_rows_a_class():
    x, y = make_classification(900, 6, random_state=0)
    raw, calibrated = (
        FuzzyBayesClassifier(calibrate=flag).fit(x[:300], y[:300]) for flag in (False, True)
    )
    losses = [log_loss(fitted.predict_proba(x[300:]), y[300:]) for fitted in (raw, calibrated)]
    assert losses[1] < losses[0]
    few = FuzzyBayesClassifier().fit(X[46:104], Y[46:104])
    assert (few.calibrated_, few.temperature_) == (False, 1)


def test_folds_keep_runs_whole_or_else_cut_blocks_of_time():
    runs = np.arange(150) % 10
    folds = stratified_folds(Y, runs, 5, seed=0)
    assert all(len(set(folds[runs == run])) == 1 for run in range(10))
    assert_array_equal(stratified_folds(Y, Y, 5, seed=0), np.arange(150) % 50 // 10)


@given(st.lists(st.integers(1, 400), min_size=2, max_size=6), st.integers(30, 500))
def test_a_subsample_keeps_every_class(counts, size):
    y = np.repeat(np.arange(len(counts)), counts)
    rows = stratified_sample(y, size, seed=0, least=5)
    assert min(size, len(y)) - len(counts) < len(set(rows)) == len(rows) <= size
    assert (np.bincount(y[rows]) >= np.minimum(counts, 5)).all()


def test_swarms_find_a_minimum_far_from_their_start():
    def never():
        return False

    school = FishSchool(lambda x: abs(x - 1.15), -3, 2, 0, never)
    assert school.search(-2) == pytest.approx(1.15)
    best = integer_swarm(lambda a, b: abs(a - 50) + abs(b - 9), (12, 22), 4, 64, 0, never)
    assert best == (50, 9)


def test_the_width_search_mends_a_bad_width():
    x, y = make_circles(160, noise=0.05, factor=0.6, random_state=0)
    rvm = RvmClassifier(gamma=0.001, iterations=15, calibrate=False)
    assert rvm.fit(x[:80], y[:80]).score(x[80:], y[80:]) < 0.7
    rvm.set_params(search=True, budget=Budget(40, count().__next__))
    assert rvm.fit(x[:80], y[:80]).score(x[80:], y[80:]) > 0.95


@pytest.mark.parametrize("method", QUICK[2:])
def test_a_search_without_time_gives_the_default_model(method):
    plain = clone(method).set_params(calibrate=False).fit(X[::2], Y[::2])
    rushed = clone(plain).set_params(search=True, budget=Budget(0, count().__next__))
    assert_allclose(rushed.fit(X[::2], Y[::2]).predict_proba(X), plain.predict_proba(X), atol=0.02)
