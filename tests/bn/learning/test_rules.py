"""The three rules, and the distance between the networks that they make."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchwatch_bn import DiscreteNode, Effect, GaussianNode, Network
from benchwatch_bn.graph.distributions import log_density, moments
from benchwatch_bn.learning.maturity import distance
from benchwatch_bn.learning.moves import is_acyclic, steps
from benchwatch_bn.learning.rules import add_parent, delete_parent
from benchwatch_bn.learning.structure import replaced, toggled, with_edges

seeds = st.integers(0, 10**6)


def hybrid(seed):
    random = np.random.default_rng(seed)

    def discrete(name, size, parents, shape):
        return DiscreteNode(name, tuple("abc"[:size]), parents, random.dirichlet([1] * size, shape))

    def effect(size):
        return Effect(*random.normal(size=(2, size)) / 2, random.normal(size=(size, 2)) / 4)

    return Network(
        [
            discrete("a", 2, (), ()),
            discrete("b", 3, ("a",), (2,)),
            discrete("c", 2, ("a", "b"), (2, 3)),
            discrete("d", 3, (), ()),
            GaussianNode("u", 1.0, 0.7),
            GaussianNode("v", -2.0, 0.5, ("u",), random.normal(size=1)),
            GaussianNode("w", 0.0, 2.0),
            GaussianNode(
                "y", 3.0, 0.4, ("u", "v"), random.normal(size=2), {"a": effect(2), "b": effect(3)}
            ),
        ]
    )


def columns(network, cases):
    return dict(zip(network.names, cases.T, strict=True))


@given(seeds, st.sampled_from([("d", "c"), ("d", "a"), ("d", "y"), ("w", "y"), ("w", "u")]))
def test_add_leaves_the_joint_unchanged(seed, edge):
    network, (parent, child) = hybrid(seed), edge
    added = network.replace(add_parent(network[child], network[parent]))
    joint = columns(network, network.sample(50, seed))
    assert edge in added.edges
    assert log_density(added[child], joint) == pytest.approx(log_density(network[child], joint))


@given(seeds, st.sampled_from([0, 1]))
def test_delete_equals_marginalisation(seed, axis):
    network = hybrid(seed)
    states = columns(Network(network.nodes[:3]), np.array(list(np.ndindex(2, 3, 2)), float))
    mass = np.exp(sum(log_density(network[name], states) for name in "abc"))
    marginal = mass.reshape(2, 3, 2).sum(axis)
    deleted = delete_parent(network["c"], "ab"[axis], states, mass)
    assert deleted.parents == ("ba"[axis],)
    assert deleted.table == pytest.approx(marginal / marginal.sum(axis=1, keepdims=True))


@given(seeds, st.sampled_from("abuv"))
def test_delete_keeps_a_gaussians_mean_variance_and_other_covariances(seed, parent):
    network = hybrid(seed)
    joint = columns(network, network.sample(500, seed))
    deleted = delete_parent(network["y"], parent, joint, np.ones(500))

    def summary(node):
        mean, log_sigma = moments(node, joint, 500)
        shared = [np.mean(mean * joint[other]) for other in deleted.parents]
        return [mean.mean(), mean.var() + np.exp(2 * log_sigma).mean(), *shared]

    assert set(deleted.parents) == set("abuv") - {parent}
    assert summary(deleted) == pytest.approx(summary(network["y"]))


structures = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=20).map(
    lambda edges: with_edges(((),) * 6, edges)
)


@given(structures, structures)
def test_edits_lead_from_any_structure_to_any_other_without_a_cycle(current, goal):
    for rule, parent, child in list(steps(current, dict(enumerate(goal)))):
        assert (parent in current[child]) == (rule == "delete")
        assert (child in current[parent]) == (rule == "reverse")
        change = {child: toggled(current[child], parent)}
        if rule == "reverse":
            change[parent] = toggled(current[parent], child)
        current = replaced(current, change)
        assert is_acyclic(current, dict(enumerate(current)))
    assert current == goal


def measured(old, new, network):
    return distance(old, new, columns(network, network.sample(4096, 1)), np.random.default_rng(0))


COIN, STATES = np.array([0.5, 0.5]), ("no", "yes")
BIASED = np.array([[0.6, 0.4], [0.4, 0.6]])
X, Y = (DiscreteNode(name, STATES, (), COIN) for name in "xy")
X_GIVEN_Y, Y_GIVEN_X = (
    DiscreteNode(a, STATES, (b,), BIASED) for a, b in itertools.permutations("xy")
)


def test_distance_of_a_weak_edge():
    exact = 2 * ((np.sqrt(BIASED / 2) - 0.5) ** 2).sum()
    assert measured([Y], [Y_GIVEN_X], Network([X, Y])) == pytest.approx(exact, rel=0.01)


def test_reversing_a_covered_edge_is_no_distance():
    assert measured([X, Y_GIVEN_X], [X_GIVEN_Y, Y], Network([X, Y])) == pytest.approx(0, abs=1e-12)


def test_distance_between_gaussians():
    old, new = GaussianNode("x", 0.0, 1.0), GaussianNode("x", 1.0, 1.0)
    exact = 4 * (1 - np.exp(-1 / 8))
    assert measured([old], [new], Network([old])) == pytest.approx(exact, rel=0.05)
