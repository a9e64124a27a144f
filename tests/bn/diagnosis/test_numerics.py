from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gammaln, logsumexp
from scipy.stats import multivariate_t

from benchwatch_bn import GaussianNode, Network
from benchwatch_bn.diagnosis import shifts
from benchwatch_bn.diagnosis.folds import FOLDS, GAP, assign_folds
from benchwatch_bn.diagnosis.patterns import calibration
from benchwatch_bn.diagnosis.patterns.cells import Cells, Scorer
from benchwatch_bn.diagnosis.patterns.forms import regressions
from benchwatch_bn.features.modes import find_modes
from benchwatch_bn.features.regression import moments_of, regress
from benchwatch_bn.features.windows import AVERAGE, WINDOW, Inputs

seeds = st.integers(0, 2**32 - 1)


def covariances(random, count, size):
    roots = random.normal(size=(count, size, size + 2))
    return roots @ roots.mT


@given(seeds, st.lists(st.booleans(), min_size=4, max_size=4).filter(any))
def test_missing_readings_are_integrated_out(seed, present):
    random, size = np.random.default_rng(seed), sum(present)
    means, shapes = random.normal(size=(2, 4)), covariances(random, 2, 4)
    values = np.where(present, random.normal(size=4), np.nan)
    parts = [
        multivariate_t(mean[present], shape[np.ix_(present, present)], df=8).logpdf(values[present])
        for mean, shape in zip(means, shapes, strict=True)
    ]
    whiten = np.linalg.inv(np.linalg.cholesky(shapes))
    units = whiten.diagonal(0, 1, 2)
    structure = whiten / units[..., None]
    cells = Cells(np.array([3.0, 7]), structure, np.vecdot(structure, means[:, None]), units**-2)
    constant = gammaln((8 + size) / 2) - gammaln(4) - size / 2 * np.log(8 * np.pi)
    scored = Scorer(cells, [np.arange(2)], 8.0).score(values[None])[0, 0, 0]
    assert scored + constant == pytest.approx(logsumexp(parts, b=[0.3, 0.7]))


@given(seeds)
def test_the_filters_shift_is_that_of_generalised_least_squares(seed):
    random, steps = np.random.default_rng(seed), np.arange(40)
    sds, decays = random.uniform(0.5, 2, 5), 1 - 1 / shifts.SPANS
    values = 3 + random.uniform(-0.2, 0.2, 40)  # too calm for the heavy tails to act
    lags = np.abs(steps[:, None] - steps)
    noise = sum(sd**2 * decay**lags for sd, decay in zip(sds, decays, strict=False))
    weights = np.linalg.solve(noise + sds[4] ** 2 * np.eye(40), np.ones(40))
    onsets, none = shifts.no_onsets(1), np.zeros(0, np.int64)
    graph = shifts.Graph(np.zeros(1, np.int64), np.zeros(2, np.int64), none, np.zeros(0))
    shifts.begin_run(onsets)
    for value in values:
        scales = np.array([[*sds, decays[2], 0, 0]])
        shifts.update(onsets, 0, graph, np.array([value]), scales, np.zeros((6, 5)))
    assert onsets.means[0, 0, -1] == pytest.approx(weights @ values / weights.sum(), rel=1e-3)
    assert onsets.covariances[0, 0, -1, -1] == pytest.approx(1 / weights.sum(), rel=0.01)


def test_a_regression_is_not_misled_by_the_levels_of_runs():
    random, runs = np.random.default_rng(0), np.repeat(np.arange(6), 500)
    x = random.normal(size=3000) + runs
    y = 0.5 * x + np.array([3, 2, 2, -1, -2, -4])[runs] + random.normal(0, 0.1, 3000)
    regression = regress(moments_of(np.c_[np.ones(3000), x, y], runs), np.array([-1, 0]), 2, 0)
    assert np.polyfit(x, y, 1)[0] < 0
    assert regression.solve(np.ones(2, bool))[1] == pytest.approx(0.5, abs=0.02)


def test_a_form_is_the_gaussian_network_on_the_learned_edges():
    random = np.random.default_rng(0)
    sample = covariances(random, 1, 3)
    weights, noise = regressions(sample, np.eye(3, k=-1), np.array([1e12]))
    nodes = [GaussianNode("x0", sigma=np.sqrt(sample[0, 0, 0]))]
    for child in (1, 2):
        weight = sample[0, child, child - 1] / sample[0, child - 1, child - 1]
        sigma = np.sqrt(sample[0, child, child] - weight * sample[0, child, child - 1])
        nodes.append(GaussianNode(f"x{child}", 0.0, sigma, (f"x{child - 1}",), np.array([weight])))
    values = random.normal(size=(5, 3))
    values[:, 1] = np.nan
    cells = Cells(np.ones(1), np.eye(3) - weights, np.zeros((1, 3)), noise)
    scores = Scorer(cells, [np.arange(1)], 1e8).score(values)
    expected = Network(nodes).log_likelihood(values) + np.log(2 * np.pi)
    assert scores[0, :, 0] == pytest.approx(expected, abs=1e-5)


@given(seeds, st.integers(0, 40))
def test_derived_inputs_do_not_tell_how_long_a_run_has_lasted(seed, cut):
    readings = np.random.default_rng(seed).normal(size=(80, 2))
    whole, late = (Inputs(2).derive(r, np.arange(len(r)) == 0) for r in (readings, readings[cut:]))
    assert np.isnan(late[: WINDOW - 1, AVERAGE:]).all()
    assert np.array_equal(late[WINDOW - 1 :], whole[cut + WINDOW - 1 :])


def test_the_calibration_follows_the_true_gradient(monkeypatch):
    def check(loss, point):
        nudges = 1e-6 * np.eye(len(point))
        numeric = [(loss(point + each)[0] - loss(point - each)[0]) / 2e-6 for each in nudges]
        assert loss(point)[1] == pytest.approx(numeric, rel=1e-4, abs=1e-6)
        return point

    monkeypatch.setattr(calibration, "_minimise", check)
    random, steps = np.random.default_rng(0), np.arange(60)
    evidence, weights = -random.exponential(size=(2, 60, 3)), np.array([0.4, 0.2])
    calibration.calibrate(
        evidence,
        steps // 20,
        steps % 25 == 0,
        steps > 4,
        np.eye(3),
        np.ones(3) / 3,
        weights,
    )


def test_runs_are_held_out_whole_and_a_lone_episode_in_blocks():
    runs = np.repeat(np.arange(8), 200)
    faults = ((runs == 7) & (np.arange(1600) % 200 >= 40)).astype(int)[:, None]
    folds = assign_folds(faults, runs)
    assert all(len(set(folds[runs == run])) == 1 for run in range(7))
    episode = folds[faults[:, 0] == 1]
    assert set(episode) == {GAP, *range(FOLDS)}
    assert all(a == b or GAP in (a, b) for a, b in pairwise(episode))


def test_lasting_regimes_become_modes_and_noise_does_not():
    random = np.random.default_rng(0)
    noise, regime = random.normal(size=(2000, 3)), np.arange(2000) // 500 % 2
    assert not find_modes(noise, 8, random).any()
    modes = find_modes(noise + 9 * regime[:, None], 8, random)
    assert not set(modes[regime == 0]) & set(modes[regime == 1])
