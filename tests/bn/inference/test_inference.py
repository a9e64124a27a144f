from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import norm

from benchwatch_bn import DiscreteNode, Effect, GaussianNode, Inference, InputError, Network
from benchwatch_bn.inference import (
    ImpossibleEvidenceError,
    TooLargeError,
    circuit_size,
    compiler,
    programs,
)
from tests.support.networks import (
    dense_network,
    enumerate_posteriors,
    random_network,
    seeds,
    with_gaps,
)

STATES = ("healthy", "worn")
PUMP = DiscreteNode("pump", STATES, (), np.array([0.9, 0.1]))
LAMP = DiscreteNode("lamp", ("off", "on"), ("pump",), np.array([[1.0, 0.0], [0.2, 0.8]]))


def shifted(name, by, parent="pump", **fields):
    return GaussianNode(name, effects={parent: Effect(np.array([0.0, by]), np.zeros(2))}, **fields)


BENCH = Network([PUMP, LAMP, shifted("flow", -2.0)])


@given(seeds, st.integers(0, 4), st.integers(0, 6), st.sampled_from([0, 0.3, 0.7]))
def test_posteriors_and_likelihood_equal_enumeration(seed, discrete, continuous, share):
    network = random_network(seed, discrete, continuous)
    cases = with_gaps(network.sample(4, seed), seed, share)
    posteriors, logs = Inference(network).query_many(cases), network.log_likelihood(cases)
    for i, case in enumerate(cases):
        expected, log_evidence = enumerate_posteriors(network, case)
        assert logs[i] == pytest.approx(log_evidence, abs=1e-7)
        for name, posterior in expected.items():
            assert posteriors[name][i] == pytest.approx(posterior, abs=1e-8)


@given(seeds, st.data())
def test_a_query_that_is_spread_over_lanes_equals_enumeration(seed, data):
    network = random_network(seed, 7)
    engine = Inference(network, data.draw(st.lists(st.sampled_from(network.names))))
    with (
        patch.multiple(programs, _WORTH_SPREADING=0, LANES_COST=0),
        patch.object(compiler, "LANES_COST", 0),
    ):
        engine.query({})
    for case in with_gaps(network.sample(2, seed), seed):
        answer, (expected, _) = (
            engine.query(named(network, case)),
            enumerate_posteriors(network, case),
        )
        for name in engine.targets:
            assert [*answer[name].values()] == pytest.approx(expected[name], abs=1e-12)


def test_threads_may_share_queries_on_a_dense_network():
    network = dense_network(0, nodes=25, most_parents=4, most_states=3)
    engine, cases = Inference(network), with_gaps(network.sample(200, 1), 1)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(engine.query, (named(network, case) for case in cases))
    flat = [[p for states in answer.values() for p in states.values()] for answer in answers]
    np.testing.assert_allclose(flat, engine.evaluate(cases).posteriors, atol=1e-12)


def named(network, case):
    pairs = zip(network.nodes, case, strict=True)
    return {node.name: None if np.isnan(v) else node.states[int(v)] for node, v in pairs}


@given(seeds, st.integers(0, 3), st.data())
def test_any_targets_and_observed_nodes_agree_with_the_whole_circuit(seed, continuous, data):
    network = random_network(seed, 9, continuous)
    targets = data.draw(st.lists(st.sampled_from([f"d{i}" for i in range(9)])))
    observed = data.draw(st.lists(st.sampled_from(network.names)))
    cases = with_gaps(network.sample(37, seed), seed, 0.1)
    engine = Inference(network, targets, observed)
    whole = Inference(network).query_many(np.where(np.isin(network.names, observed), cases, np.nan))
    evidence = {
        name: network[name].states[int(value)] if name[0] == "d" else value
        for name in observed
        if not np.isnan(value := cases[-1, network.index(name)])
    }
    many, one = engine.query_many(cases), engine.query(evidence)
    assert set(many) == set(one) == set(targets)
    for name in targets:
        np.testing.assert_allclose(many[name], whole[name], atol=1e-12)
        assert one[name] == pytest.approx(
            dict(zip(network[name].states, whole[name][-1], strict=True))
        )


def test_a_thousand_readings_do_not_underflow():
    table = np.array([[0.1, 0.9], [0.1001, 0.8999]])
    lamps = [DiscreteNode(f"l{i}", ("on", "off"), ("pump",), table) for i in range(1000)]
    cases = np.zeros((5, 1001))
    cases[:, 0] = cases[2, 2:] = np.nan
    answer = Inference(Network([PUMP, *lamps]), ["pump"]).evaluate(cases)
    for case, count in ((0, 1000), (2, 1), (4, 1000)):
        logs = np.log(PUMP.table) + count * np.log(table[:, 0])
        assert answer.posteriors[case] == pytest.approx(softmax(logs))
        assert answer.log_evidence[case] == pytest.approx(np.logaddexp(*logs))


def test_far_outliers_that_contradict_each_other_are_weighed_exactly():
    twin = DiscreteNode("twin", STATES, ("pump",), np.eye(2))
    network = Network([PUMP, twin, shifted("a", 1.0), shifted("b", 1.0, "twin")])
    posterior = Inference(network).query({"a": 5000.0, "b": -4998.0})["pump"]
    assert posterior["worn"] == pytest.approx(0.1 * np.e / (0.9 + 0.1 * np.e))


def test_an_outlier_in_an_unrelated_sensor_changes_nothing():
    engine = Inference(Network([*BENCH.nodes, GaussianNode("room")]))
    beside = engine.query({"flow": -1.5, "room": 3e38})
    for name, alone in engine.query({"flow": -1.5}).items():
        assert beside[name] == pytest.approx(alone, rel=1e-14)


def test_a_tiny_residual_survives_a_missing_sensor_of_wide_range():
    one = {"regressors": ("speed",), "weights": np.ones(1), "sigma": 1e-5}
    network = Network(
        [PUMP, GaussianNode("speed", 3e3, 1e3), GaussianNode("a", **one), shifted("b", 2e-5, **one)]
    )
    posterior = Inference(network).query({"a": 4000.0, "b": 4000.00003, "speed": None})["pump"]
    logs = np.log(PUMP.table) + norm.logpdf(3, [0, 2], np.sqrt(2))
    assert list(posterior.values()) == pytest.approx(softmax(logs), abs=1e-6)


def test_the_cache_of_patterns_is_bounded_and_threads_may_share_it(monkeypatch):
    network = random_network(3, 3, 8)
    cases = with_gaps(network.sample(60, 0), 0)
    expected = Inference(network).evaluate(cases).posteriors
    monkeypatch.setattr(programs, "CACHE_BYTES", 20_000)
    engine = Inference(network)
    with ThreadPoolExecutor(3) as pool:
        found = np.concatenate([a.posteriors for a in pool.map(engine.evaluate, cases[:, None])])
    np.testing.assert_allclose(found, expected, atol=1e-12)
    assert len(engine._programs._parts) < 20


def test_impossible_evidence_names_the_readings_in_conflict():
    engine = Inference(Network([*BENCH.nodes, *Network.empty({"door": ("shut", "open")}).nodes]))
    with pytest.raises(ImpossibleEvidenceError, match=r"rules out pump=healthy with lamp=on$"):
        engine.query({"pump": "healthy", "lamp": "on", "door": "open", "flow": 1})
    cases = [[1, 1, 0, 0], [0, 1, np.nan, 0], [0, 1, 0, 0]]
    with pytest.raises(ImpossibleEvidenceError, match="case 1 is impossible"):
        engine.query_many(cases)
    assert np.isneginf(engine.evaluate(cases).log_evidence).tolist() == [False, True, True]
    assert np.isneginf(engine.network.log_likelihood(cases)).tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"lmap": "on"}, "did you mean 'lamp'"),
        ({"lamp": "ON"}, "'lamp' has no state 'ON'; did you mean 'on'"),
        ({"lamp": 1}, "'lamp' has no state 1"),
        ({"lamp": ["on"]}, "'lamp' has no state"),
        ({"flow": "low"}, "'flow' needs a number"),
        ({"flow": np.inf}, "'flow' needs a number"),
        ({"flow": 10**400}, "'flow' needs a number"),
        ({"pump": "worn"}, "not listed in observed="),
    ],
)
def test_bad_evidence_is_named(evidence, message):
    with pytest.raises(InputError, match=message):
        Inference(BENCH, observed=["lamp", "flow"]).query(evidence)


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ([0, 0, 0], r"shape \[n, 3\], not \[3\]"),
        ([[0, 0]], r"shape \[n, 3\], not \[1, 2\]"),
        ([["worn", 0, 0]], "must be numbers"),
        ([[0, 0, 0]] * 20 + [[0, 2, 0]], "case 20: 'lamp' is 2.0, not a state's index, 0 to 1"),
        ([[0.5, 0, 0]], "'pump' is 0.5"),
        ([[-1, 0, 0]], "'pump' is -1"),
        ([[0, 0, -np.inf]], "'flow' is -inf"),
    ],
)
def test_bad_cases_are_named(cases, message):
    for call in (Inference(BENCH).query_many, BENCH.log_likelihood):
        with pytest.raises(InputError, match=message):
            call(cases)


def test_cases_may_be_empty_strided_or_read_only():
    engine, cases = Inference(BENCH), np.asfortranarray([[np.nan, 1, 0]] * 6)
    cases.flags.writeable = False
    assert engine.query_many(cases[::2])["pump"].tolist() == [[0, 1]] * 3
    assert engine.query_many(cases[:0])["pump"].shape == (0, 2)


def test_a_continuous_target_is_refused():
    with pytest.raises(InputError, match="'flow' is continuous"):
        Inference(BENCH, targets=["flow"])


def test_a_dense_network_is_refused_unless_few_nodes_are_asked_about():
    roots = Network.empty({f"r{i}": STATES for i in range(30)})
    table = np.full((2, 2, 2), 0.5)
    pairs = [DiscreteNode(a + b, STATES, (a, b), table) for a, b in combinations(roots.names, 2)]
    network = Network([*roots.nodes, *pairs])
    with pytest.raises(TooLargeError, match="5,000,000"):
        Inference(network)
    assert Inference(network, ["r0"], ["r0r1"]).query({"r0r1": "worn"})["r0"]["worn"] == 0.5


def test_a_sensor_with_too_many_discrete_parents_is_refused():
    roots = Network.empty({f"r{i}": STATES for i in range(40)})
    effects = dict.fromkeys(roots.names, Effect(np.arange(2.0), np.zeros(2)))
    with pytest.raises(TooLargeError, match="node 'flow'"):
        Inference(Network([*roots.nodes, GaussianNode("flow", effects=effects)]))


def test_circuit_size_counts_the_discrete_cliques():
    assert circuit_size([2, 3, 0], [[0], [1], [2, 0, 1]]) == 2 * 3 + 3
