from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gammaln, logsumexp
from scipy.stats import multivariate_t

from benchwatch_bn import GaussianNode, Network
from benchwatch_bn.diagnosis import belief
from benchwatch_bn.diagnosis.folds import FOLDS, GAP, assign_folds
from benchwatch_bn.diagnosis.inputs import AVERAGE, WINDOW, Inputs
from benchwatch_bn.diagnosis.modes import find_modes
from benchwatch_bn.diagnosis.scoring.cells import Cells, Scorer
from benchwatch_bn.diagnosis.scoring.forms import through_network

seeds = st.integers(0, 2**32 - 1)


def covariances(random, count, size):
    roots = random.normal(size=(count, size, size + 2))
    return roots @ roots.mT


@given(seeds, st.lists(st.booleans(), min_size=4, max_size=4).filter(any))
def test_missing_readings_are_integrated_out(seed, present):
    random, size = np.random.default_rng(seed), sum(present)
    cells = Cells(np.array([0.3, 0.7]), random.normal(size=(2, 4)), covariances(random, 2, 4))
    values = np.where(present, random.normal(size=4), np.nan)
    parts = [
        multivariate_t(mean[present], shape[np.ix_(present, present)], df=8).logpdf(values[present])
        for mean, shape in zip(cells.means, cells.covariances, strict=True)
    ]
    constant = gammaln((8 + size) / 2) - gammaln(4) - size / 2 * np.log(8 * np.pi)
    scored = Scorer([cells], 8.0).score(values[None]).log_likelihood[0, 0]
    assert scored + constant == pytest.approx(logsumexp(parts, b=cells.shares))


def test_a_form_is_the_gaussian_network_on_the_learned_edges():
    random = np.random.default_rng(0)
    sample = covariances(random, 1, 3)
    chain = through_network(sample, np.eye(3, k=-1), np.array([1e12]))
    nodes = [GaussianNode("x0", sigma=np.sqrt(sample[0, 0, 0]))]
    for child in (1, 2):
        weight = sample[0, child, child - 1] / sample[0, child - 1, child - 1]
        sigma = np.sqrt(sample[0, child, child] - weight * sample[0, child, child - 1])
        nodes.append(GaussianNode(f"x{child}", 0.0, sigma, (f"x{child - 1}",), np.array([weight])))
    values = random.normal(size=(5, 3))
    values[:, 1] = np.nan
    scores = Scorer([Cells(np.ones(1), np.zeros((1, 3)), chain)], 1e8).score(values)
    expected = Network(nodes).log_likelihood(values) + np.log(2 * np.pi)
    assert scores.log_likelihood[:, 0] == pytest.approx(expected, abs=1e-5)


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

    monkeypatch.setattr(belief, "_minimise", check)
    random, steps = np.random.default_rng(0), np.arange(60)
    evidence, weights = -random.exponential(size=(2, 60, 3)), np.array([0.4, 0.2])
    belief.calibrate(
        evidence,
        steps // 20,
        steps % 25 == 0,
        steps > 4,
        np.eye(3),
        np.ones(3) / 3,
        weights,
        weights / 2,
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
