from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from benchwatch_bn import DiscreteNode, Effect, GaussianNode, InputError, Network, OnlineLearner
from benchwatch_bn.arrays import pack, unpack
from benchwatch_bn.inference import circuit_size
from benchwatch_bn.learning import settings as limits
from benchwatch_bn.learning.structure import structure_of
from tests.support.structures import blank, divergence, random_gaussian, rewired, wrong_edges

HEALTH = ("healthy", "present")
ROLES = {"faults": ["clog"], "operating_points": ["speed"]}
CLOG = Effect(np.array([0.0, -8.0]), np.zeros(2))
BENCH = Network(
    [
        DiscreteNode("clog", HEALTH, (), np.array([0.8, 0.2])),
        DiscreteNode("switch", ("off", "on"), ("clog",), np.array([[0.9, 0.1], [0.3, 0.7]])),
        GaussianNode("speed", 2400.0, 200.0),
        GaussianNode("pressure", 50.0, 3.0, ("speed",), np.array([0.1]), {"clog": CLOG}),
        GaussianNode("flow", 1.0, 0.5, ("pressure",), np.array([0.2])),
        GaussianNode("shake", effects={"clog": Effect(np.zeros(2), np.array([0.0, 1.0]))}),
    ]
)


def random_discrete(size, seed):
    random, nodes = np.random.default_rng(seed), []
    for index in range(size):
        parents = tuple(f"x{i}" for i in random.choice(index, min(index, 2), replace=False))
        table = random.dirichlet([0.7] * 3, [3] * len(parents))
        nodes.append(DiscreteNode(f"x{index}", ("a", "b", "c"), parents, table))
    return Network(nodes)


TRUTHS = pytest.mark.parametrize(
    "truth",
    [random_discrete(12, 0), random_gaussian(12, 3), BENCH],
    ids=["discrete", "gaussian", "hybrid"],
)


def feed(learner, cases, size=1000):
    return [e for i in range(0, len(cases), size) for e in learner.learn_many(cases[i : i + size])]


def with_gaps(cases, share):
    return np.where(np.random.default_rng(0).random(cases.shape) < share, np.nan, cases)


def healthy(cases):
    return cases[cases[:, 0] == 0]


@TRUTHS
@pytest.mark.parametrize("size", [7, 1000, 8000])
def test_finds_the_true_structure_at_any_batch_size(truth, size):
    learner = OnlineLearner(blank(truth))
    feed(learner, truth.sample(8000, 0), size)
    assert wrong_edges(truth.edges, learner.network.edges) == 0
    assert divergence(truth, learner.network, cases=20_000)[0] < 0.015


@given(st.integers(0, 999), st.integers(1, 400), st.sampled_from([0, 0.2]))
@settings(max_examples=15)
def test_the_edits_replay_to_the_network_and_never_make_a_cycle(seed, size, gaps):
    truth, start = random_gaussian(7, seed), random_gaussian(7, seed + 1)
    learner, edges = OnlineLearner(start), set(start.edges)
    for edit in feed(learner, with_gaps(truth.sample(600, seed), gaps), size):
        edge = edit.parent, edit.child
        if edit.rule != "add":
            edges.remove(edge if edit.rule == "delete" else edge[::-1])
        if edit.rule != "delete":
            edges.add(edge)
        families = {name: tuple(p for p, c in edges if c == name) for name in start.names}
        Network(GaussianNode(n, 0, 1, ps, np.ones(len(ps))) for n, ps in families.items())
        assert edit.gain > 0
    assert edges == set(learner.network.edges)


@given(st.lists(st.integers(0, 1500), max_size=5))
@settings(max_examples=15)
def test_online_parameters_equal_batch_ones(cuts):
    pairs = {(a, b) for a in BENCH.names for b in BENCH.names}
    fixed = {"required": BENCH.edges, "forbidden": sorted(pairs - set(BENCH.edges))}
    online, batch = (OnlineLearner(blank(BENCH), **fixed) for _ in range(2))
    cases = BENCH.sample(1500, 0)
    batch.learn_many(cases)
    for part in np.split(cases, sorted(cuts)):
        online.learn_many(part)
    assert online.network.log_likelihood(cases) == pytest.approx(
        batch.network.log_likelihood(cases)
    )
    design = np.column_stack([np.ones(1500), cases[:, 2], cases[:, 0]])
    node = online.network["pressure"]
    fitted = node.intercept, node.weights[0], node.effects["clog"].shift[1]
    assert fitted == pytest.approx(np.linalg.lstsq(design, cases[:, 3])[0])


def test_all_three_rules_repair_a_wrong_expert_and_say_why():
    a, b, d, noise = np.random.default_rng(0).normal(size=(4, 2000))
    one = np.ones(1)
    expert = [GaussianNode("a", 0, 1, ("c",), one), GaussianNode("d", 0, 1, ("a",), one)]
    learner = OnlineLearner(Network.empty(dict.fromkeys("abcd")).replace(*expert))
    edits = feed(learner, np.column_stack([a, b, a + b + 0.3 * noise, d]))
    assert {str(edit).split(", because ")[0] for edit in edits} == {
        "added b → c",
        "reversed c → a to a → c",
        "deleted a → d",
    }
    assert learner.beta == pytest.approx(0.8 * 2000 / 7000)


@TRUTHS
def test_a_few_cases_do_not_undo_a_right_expert(truth):
    learner = OnlineLearner(truth)
    assert divergence(truth, learner.network, cases=1000) == [0]
    feed(learner, truth.sample(20, 0), 1)
    assert wrong_edges(truth.edges, learner.network.edges) == 0
    assert divergence(truth, learner.network, cases=5000)[0] < 0.5


def test_maturity_steadies_the_edges():
    faint = [replace(n, weights=n.weights / 9) for n in random_gaussian(25, 0).nodes]
    cases = Network(faint).sample(30_000, 0)

    def late_edits(max_beta):
        learner = OnlineLearner(blank(Network(faint)), memory=4000, max_beta=max_beta)
        feed(learner, cases[:15_000])
        return len(feed(learner, cases[15_000:]))

    assert 2 * late_edits(0.8) < late_edits(0)


def test_a_change_drops_maturity_and_only_the_stale_families():
    truth = random_discrete(20, 1)
    changed = rewired(truth, 2, 0)
    learner, afresh = OnlineLearner(blank(truth)), OnlineLearner(blank(truth))
    feed(learner, truth.sample(15_000, 0))
    mature = learner.beta
    recent = changed.sample(2700, 1)
    feed(learner, np.vstack([truth.sample(300, 2), recent]))
    feed(afresh, recent)
    ours, forgetful = divergence(changed, learner.network, afresh.network)
    assert learner.beta < 0.6 * mature
    assert wrong_edges(changed.edges, learner.network.edges) == 0
    assert ours < forgetful / 2


def test_a_changed_weight_is_followed():
    changed = BENCH.replace(replace(BENCH["flow"], weights=np.array([0.25])))
    learner = OnlineLearner(blank(BENCH), **ROLES)
    feed(learner, np.vstack([BENCH.sample(8000, 0), healthy(changed.sample(2000, 1))]))
    assert learner.network["flow"].weights == pytest.approx([0.25], abs=0.005)
    assert learner.network["pressure"].effects["clog"].shift[1] == pytest.approx(-8, abs=0.5)


@pytest.mark.parametrize("roles", [ROLES, {}])
def test_a_first_fault_is_not_a_change_of_the_system(roles):
    cases = BENCH.sample(6000, 0)
    learner, betas = OnlineLearner(blank(BENCH), **roles), []
    for part in np.split(cases[np.argsort(cases[:, 0], kind="stable")], 12):
        learner.learn_many(part)
        betas.append(learner.beta)
    assert all(a < b for a, b in pairwise(betas))
    assert wrong_edges(BENCH.edges, learner.network.edges) == 0


def test_slow_signals_count_for_less_and_earn_no_false_edges():
    walks = lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=(5000, 8)), axis=0)
    network = Network.empty(dict.fromkeys("abcdefgh"))
    stream, unrelated = OnlineLearner(network), OnlineLearner(network)
    assert stream.learn_many(walks) == []
    assert unrelated.learn_many(walks, runs=np.arange(5000)) != []
    assert stream.beta < unrelated.beta / 5


def test_a_long_health_never_pushes_out_the_one_fault():
    learner = OnlineLearner(blank(BENCH), memory=1000, **ROLES)
    feed(learner, np.vstack([BENCH.sample(500, 0), healthy(BENCH.sample(20_000, 1))]))
    assert len(learner.to_arrays()["values"]) == 1000
    assert learner.network["pressure"].effects["clog"].shift[1] == pytest.approx(-8, abs=1)


def test_a_fault_without_cases_keeps_the_experts_edges_and_effects():
    learner = OnlineLearner(BENCH, **ROLES)
    feed(learner, healthy(BENCH.sample(8000, 0)))
    assert set(learner.network.edges) == set(BENCH.edges)
    assert learner.network["pressure"].effects["clog"].shift == pytest.approx([0, -8])
    assert learner.network["shake"].effects["clog"].log_sigma == pytest.approx([0, 1])
    assert learner.network["switch"].table[1] == pytest.approx([0.3, 0.7], abs=0.05)


def test_required_forbidden_and_roles_hold_from_the_start():
    rules = {
        "required": [("flow", "pressure"), ("speed", "shake")],
        "forbidden": [("clog", "switch")],
    }
    learner = OnlineLearner(BENCH, **rules, **ROLES)
    for cases in (BENCH.sample(0), BENCH.sample(5000, 0)):
        learner.learn_many(cases)
        edges = set(learner.network.edges)
        assert edges >= set(rules["required"])
        assert ("clog", "switch") not in edges
        assert not {child for _, child in edges} & {"clog", "speed"}


@TRUTHS
def test_cases_with_gaps_are_used(truth):
    cases = with_gaps(truth.sample(6000, 0), 0.15)
    cases[np.arange(6000), np.arange(6000) % len(truth.names)] = np.nan  # none is complete
    learner = OnlineLearner(blank(truth))
    feed(learner, cases)
    assert wrong_edges(truth.edges, learner.network.edges) <= 1
    assert divergence(truth, learner.network, cases=20_000)[0] < 0.06


def test_constant_silent_and_duplicate_columns_are_ordinary():
    x = np.random.default_rng(0).normal(1e6, 1, 3000)
    columns = {"x": x, "copy": x, "rounded": x.round(), "zero": 0 * x, "silent": np.nan * x}
    learner = OnlineLearner(Network.empty(dict.fromkeys(columns)))
    feed(learner, np.column_stack(list(columns.values())), 500)
    assert {name for edge in learner.network.edges for name in edge} == {"x", "copy", "rounded"}
    assert len(learner.network.edges) == 2
    assert learner.network["zero"].sigma < 1e-5


@pytest.mark.parametrize("row", [3, 4500])
def test_a_glitch_costs_neither_edges_nor_maturity(row):
    cases = healthy(BENCH.sample(7000, 0))[:5000]
    cases[row, 4] = 65535
    learner = OnlineLearner(blank(BENCH), **ROLES)
    feed(learner, cases)
    assert set(learner.network.edges) == {("speed", "pressure"), ("pressure", "flow")}
    assert learner.network["flow"].sigma == pytest.approx(0.5, abs=0.02)
    assert learner.beta == pytest.approx(0.4)


def test_a_lasting_jump_is_no_glitch():
    noise = np.random.default_rng(0).normal(size=(152_000, 1))
    learner = OnlineLearner(Network.empty({"x": None}), memory=200_000)
    learner.learn_many(noise[:150_000])
    feed(learner, noise[150_000:] + 500)
    assert learner.network["x"].intercept == pytest.approx(500, abs=0.2)


def test_a_rare_fault_is_no_glitch():
    cases = healthy(BENCH.sample(5000, 0))
    cases[100:103, [0, 5]] += 1, 500
    learner = OnlineLearner(blank(BENCH), **ROLES)
    feed(learner, cases)
    assert learner.network["shake"].effects["clog"].shift[1] == pytest.approx(500, abs=3)


def test_the_circuit_stays_within_its_budget(monkeypatch):
    truth = random_discrete(14, 0)

    def size(network):
        return circuit_size(network.sizes, [(c, *p) for c, p in enumerate(structure_of(network))])

    monkeypatch.setattr(limits, "CIRCUIT_BUDGET", size(truth) // 3)
    learner = OnlineLearner(blank(truth))
    feed(learner, truth.sample(4000, 0))
    assert size(learner.network) <= size(truth) // 3
    assert len(learner.network.edges) > len(truth.edges) / 2


def test_the_same_input_gives_the_same_edits_whether_saved_or_looked_at():
    plain, restored = (OnlineLearner(blank(BENCH), memory=np.int64(900), seed=3) for _ in range(2))
    for part in np.array_split(with_gaps(BENCH.sample(1500, 0), 0.1), 50):
        assert restored.learn_many(part) == plain.learn_many(part)
        assert restored.network.names == BENCH.names
        restored = OnlineLearner.from_arrays(unpack(pack(restored.to_arrays())))
    assert restored.network.to_dict() == plain.network.to_dict()
    assert (restored.beta, restored.cases) == (plain.beta, 1500)


def test_nodes_and_states_can_come_and_go():
    before = Network.empty({"clog": HEALTH, "speed": None, "pressure": None, "shake": None})
    learner = OnlineLearner(before, **ROLES)
    feed(learner, BENCH.sample(6000, 0)[:, [0, 2, 3, 5]])
    states = {
        "flow": None,
        "pressure": None,
        "speed": None,
        "clog": ("healthy", "slight", "present"),
    }
    learner = learner.adapt(
        Network.empty({**states, "leak": HEALTH}),
        faults=["clog", "leak"],
        operating_points=["speed"],
    )
    assert learner.network["pressure"].effects["clog"].shift == pytest.approx([0, 0, -8], abs=0.3)
    learner.learn_many(healthy(BENCH.sample(600, 1))[:, [4, 3, 2, 0, 0]])
    assert set(learner.network.edges) == {
        ("speed", "pressure"),
        ("clog", "pressure"),
        ("pressure", "flow"),
    }
    assert learner.network["flow"].sigma == pytest.approx(0.5, abs=0.07)


def test_a_restart_relearns_health_and_keeps_the_faults():
    learner = OnlineLearner(blank(BENCH), **ROLES)
    feed(learner, BENCH.sample(5000, 0))
    learner.restart()
    assert learner.beta == 0
    feed(
        learner, healthy(BENCH.replace(replace(BENCH["pressure"], intercept=90.0)).sample(3000, 1))
    )
    assert learner.network["pressure"].intercept == pytest.approx(90, abs=2)
    assert learner.network["pressure"].effects["clog"].shift[1] == pytest.approx(-8, abs=0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("speed", "flw")]}, "did you mean 'flow'"),
        ({"required": [("flow", "clog")]}, "flow → clog gives a discrete node a continuous parent"),
        ({"required": [("flow", "shake"), ("shake", "flow")]}, "shake → flow closes a cycle"),
        ({"required": [("flow", "speed")], **ROLES}, "operating point"),
        ({"required": [("flow", "shake")], "forbidden": [("flow", "shake")]}, "also forbidden"),
        ({"required": ("flow", "shake")}, r"a \(parent, child\) pair"),
        ({"faults": ["flow"]}, "must be a discrete node"),
        ({"memory": 0}, "memory must be"),
        ({"max_beta": float("nan")}, "max_beta must be"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(InputError, match=message):
        OnlineLearner(BENCH, **options)


@pytest.mark.parametrize(
    ("cases", "runs", "message"),
    [
        (np.zeros((3, 5)), None, r"shape \[n, 6\]"),
        ([[0, 2, 1, 1, 1, 1]], None, "'switch' is 2"),
        ([[0, 0, np.inf, 1, 1, 1]], None, "'speed' is inf"),
        (np.zeros((3, 6)), [1, 2], "runs must be 3"),
    ],
)
def test_bad_cases_are_named_and_teach_nothing(cases, runs, message):
    learner = OnlineLearner(BENCH)
    with pytest.raises(InputError, match=message):
        learner.learn_many(cases, runs)
    assert learner.cases == 0


def test_another_format_is_refused():
    with pytest.raises(InputError, match="format 9"):
        OnlineLearner.from_arrays(OnlineLearner(BENCH).to_arrays() | {"version": np.array(9)})
