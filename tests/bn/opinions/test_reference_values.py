"""Values from the papers, and from an independent prototype of their formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import check_grad
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import StratifiedKFold, cross_val_score

from benchwatch.simulator import steady_oil_rows
from benchwatch_bn.opinions import (
    DbnElmClassifier,
    FuzzyBayesClassifier,
    RvmClassifier,
    TanClassifier,
)
from benchwatch_bn.opinions.methods.dbn import backpropagate
from benchwatch_bn.opinions.methods.fuzzy import fit_rules
from benchwatch_bn.opinions.methods.mdl import mdl_cuts
from benchwatch_bn.opinions.methods.rvm import expected_targets
from benchwatch_bn.opinions.methods.tan import Objective, generative_tables
from benchwatch_bn.opinions.methods.validation import log_loss
from benchwatch_bn.opinions.predictors import probit_probabilities
from tests.support.needs import public_data

IRIS, WINE = load_iris(return_X_y=True), load_wine(return_X_y=True)

PAPER_RISKS = [
    *(83.0769, 57.2818, 56.9003, 51.8188, 83.0769, 82.1658, 52.6400, 64.3436, 44.2004, 83.0769),
    *(49.5547, 50.1624, 66.6539, 44.0804, 57.2911, 83.0769, 56.9316, 83.0769, 83.0769, 57.4249),
    54.5914,
]
PAPER_ORDER = [14, 3, 7, 17, 11, 9, 13, 4, 2, 12, 8]
PAPER_WEIGHTS = np.array([973, 891, 918, 891, 938, 973, 828, 923, 888, 934, 843]) / 1e4
RISK_PATH = [44.0804, 35.3129, 28.4465, 23.3651, 18.3718, 13.3107, 9.1283, 3.9212, 1.2905, 0.3522]


def cross_validated(classifier, x, y):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return cross_val_score(classifier.set_params(calibrate=False), x, y, cv=folds).mean()


@pytest.fixture(scope="module")
def engines():
    """C-MAPSS FD001 as (engine 21, the other 99); each engine's last 60 cycles are faulty."""
    table = np.loadtxt(public_data("cmapss/train_FD001.txt.gz"))
    engine, cycle = table[:, 0].astype(int), table[:, 1]
    faulty = (np.bincount(engine)[engine] - cycle < 60).astype(int)
    return [(table[rows, 5:26], faulty[rows]) for rows in (engine == 21, engine != 21)]


def test_bayes_risk_matches_the_paper_on_engine_21(engines):
    selection, _ = fit_rules(*engines[0])
    assert_allclose(selection.single_risks, PAPER_RISKS, atol=6e-5)
    assert list(selection.order + 1) == PAPER_ORDER
    assert_allclose(selection.weights, PAPER_WEIGHTS, atol=6e-5)
    assert_allclose(selection.risks, [*RISK_PATH, 0], atol=6e-5)


def test_fuzzy_rules_of_engine_21_carry_over_to_other_engines(engines):
    own, (x, y) = engines
    raw = FuzzyBayesClassifier(calibrate=False).fit(*own)
    calibrated = FuzzyBayesClassifier().fit(*own)
    assert raw.score(*own) == pytest.approx(186 / 195)
    assert raw.score(x, y) == pytest.approx(0.9055, abs=0.001)
    assert log_loss(raw.predict_proba(x), y) == pytest.approx(0.300, abs=0.002)
    assert log_loss(calibrated.predict_proba(x), y) == pytest.approx(0.239, abs=0.02)
    assert cross_validated(FuzzyBayesClassifier(), *own) == pytest.approx(0.913, abs=0.03)


def test_bayes_risk_of_the_toy():
    selection, _ = fit_rules(np.arange(10.0)[:, None], np.repeat([0, 1], 5))
    assert selection.risks == pytest.approx([0.587413], abs=1e-6)
    assert selection.memberships[4, 1] == pytest.approx(0.381907, abs=1e-6)


def test_mdl_cuts_and_tree_of_iris():
    x, y = IRIS
    cuts = [[5.55, 6.15], [2.95, 3.35], [2.45, 4.75], [0.8, 1.75]]
    assert_allclose([mdl_cuts(column, y) for column in x.T], cuts)
    assert list(generative_tables(x, y)[0].parents) == [0, 0, 0, 2]


@pytest.mark.parametrize("search", [False, True], ids=["l-bfgs", "swarm"])
def test_tan_reaches_the_optimum_on_iris(search):
    tables, cells = generative_tables(*IRIS)
    objective = Objective(tables.beta, cells, IRIS[1], ridge=1)
    beta = TanClassifier(search=search, calibrate=False).fit(*IRIS).predictor_.beta
    assert objective.value(objective.start) == pytest.approx(0.115537, abs=1e-6)
    assert objective.value(beta[objective.used].ravel()) == pytest.approx(0.100368, abs=2e-6)
    assert check_grad(objective.value, lambda at: objective(at)[1], objective.start + 0.3) < 1e-6


def test_probit_expectations():
    probabilities = probit_probabilities(np.array([[1.0, 0, -1]]))
    assert_allclose(probabilities, [[0.728751, 0.224098, 0.047151]], atol=1e-6)
    targets = expected_targets(np.zeros((1, 3)), np.array([0]))
    assert_allclose(targets, [[0.846284, -0.423142, -0.423142]], atol=1e-6)


@pytest.mark.parametrize("data", [IRIS, WINE], ids=["iris", "wine"])
def test_rvm_keeps_few_vectors(data):
    assert 3 <= len(RvmClassifier(calibrate=False).fit(*data).predictor_.vectors) <= 4


def test_rvm_learns_from_three_rows_a_class():
    (x, y), rng = IRIS, np.random.default_rng(0)
    samples = [
        np.concatenate([50 * k + rng.permutation(50)[:3] for k in range(3)]) for _ in range(10)
    ]
    scores = [RvmClassifier().fit(x[rows], y[rows]).score(x, y) for rows in samples]
    assert np.mean(scores) == pytest.approx(0.87, abs=0.05)


@pytest.mark.parametrize(
    ("classifier", "data", "low", "high"),
    [
        (TanClassifier(), IRIS, 0.927, 0.947),
        (TanClassifier(), WINE, 0.96, 0.96),
        (RvmClassifier(), IRIS, 0.953, 0.967),
        (RvmClassifier(), WINE, 0.955, 0.966),
    ],
)
def test_cross_validated_accuracy(classifier, data, low, high):
    assert low - 0.02 <= cross_validated(classifier, *data) <= high + 0.02


def test_dbn_elm_on_the_simulated_oil_system():
    fitted = DbnElmClassifier(calibrate=False).fit(*steady_oil_rows(900, seed=0))
    assert fitted.score(*steady_oil_rows(2000, seed=1)) == pytest.approx(0.956, abs=0.02)


def test_backpropagation_matches_finite_differences():
    rng = np.random.default_rng(0)
    layers = [rng.normal(size=shape) for shape in [(5, 3), (4, 6), (7, 3)]]
    nudges = [1e-6 * rng.normal(size=layer.shape) for layer in layers]
    data = IRIS[0] / 8, np.eye(3)[IRIS[1]]
    loss, slopes = backpropagate(layers, *data)
    moved, _ = backpropagate([a + b for a, b in zip(layers, nudges, strict=True)], *data)
    assert moved - loss == pytest.approx(sum(map(np.vdot, slopes, nudges)), rel=1e-4)
