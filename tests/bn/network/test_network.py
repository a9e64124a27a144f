import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from benchwatch_bn import DiscreteNode, Effect, GaussianNode, Inference, InputError, Network
from tests.support.networks import random_network, seeds

PUMP = DiscreteNode("pump", ("healthy", "worn"), (), np.array([0.7, 0.3]))
LAMP = DiscreteNode("lamp", ("off", "on"), ("pump",), np.array([[1.0, 0.0], [0.2, 0.8]]))
WEAR = Effect(np.array([0.0, -4.0]), np.log([1.0, 3.0]), np.array([[0.0], [1.0]]))
FLOW = GaussianNode("flow", 10.0, 0.5, ("speed",), np.array([2.0]), {"pump": WEAR})
BENCH = Network([FLOW, LAMP, PUMP, GaussianNode("speed", 1.0)])


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (replace(LAMP, parents=("pmup",)), "node 'lamp': unknown parent 'pmup'; did you mean"),
        (replace(LAMP, parents=("speed",)), "node 'lamp': the parent 'speed' is continuous"),
        (replace(LAMP, states=("on", "on")), "node 'lamp': the state 'on' is listed twice"),
        (replace(LAMP, table=np.ones(2) / 2), r"node 'lamp': the table must have the shape \(2, 2"),
        (replace(LAMP, table=np.array([[1, 0], [0.5, 0.4]])), "given pump=worn sum to 0.9"),
        (replace(PUMP, table=np.array([1.5, -0.5])), "node 'pump': .* negative"),
        (replace(PUMP, table=np.array([np.nan, 1])), "node 'pump': .* not finite"),
        (replace(PUMP, parents=("lamp",), table=np.eye(2)), "cycle: .*lamp"),
        (replace(FLOW, sigma=0.0), "node 'flow': sigma must be positive"),
        (replace(FLOW, regressors=("lamp",)), "node 'flow': the regressor 'lamp' is discrete"),
        (replace(FLOW, effects={"pump": replace(WEAR, shift=np.ones(3))}), "shift by 'pump'"),
        (replace(FLOW, name="flwo"), "did you mean 'flow'"),
    ],
)
def test_a_faulty_node_is_named(node, message):
    with pytest.raises(InputError, match=message):
        BENCH.replace(node)


def test_names_are_unique():
    with pytest.raises(InputError, match="two nodes are named 'pump'"):
        Network([PUMP, PUMP])


def test_samples_follow_the_distributions():
    flow, lamp, pump, speed = BENCH.sample(40_000, seed=0).T
    worn = pump == 1
    assert (worn.mean(), lamp[worn].mean(), lamp[~worn].max()) == pytest.approx(
        (0.3, 0.8, 0), abs=0.01
    )
    noise = (flow - 6 - 3 * speed)[worn]
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1.5), abs=0.04)


def test_without_edges_keeps_the_marginals():
    loose = BENCH.without_edges()
    assert loose.edges == ()
    assert loose["lamp"].table[1] == pytest.approx(
        Inference(BENCH).query({})["lamp"]["on"], abs=0.02
    )
    assert loose["flow"].intercept == pytest.approx(11.1, abs=0.2)


@given(seeds)
def test_a_document_holds_the_whole_network(seed):
    network = random_network(seed, 4, 4)
    copy = Network.from_dict(json.loads(json.dumps(network.to_dict())))
    cases = network.sample(5, seed)
    assert (copy.names, copy.edges) == (network.names, network.edges)
    assert copy.log_likelihood(cases).tolist() == network.log_likelihood(cases).tolist()
    assert all(copy.order.index(parent) < copy.order.index(child) for parent, child in copy.edges)


def test_another_version_or_document_is_refused():
    with pytest.raises(InputError, match="format version 2"):
        Network.from_dict(BENCH.to_dict() | {"version": 2})
    with pytest.raises(InputError, match="not a benchwatch network"):
        Network.from_dict({"nodes": []})
