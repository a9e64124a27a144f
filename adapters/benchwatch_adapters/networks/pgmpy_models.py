"""To and from pgmpy's model objects. pgmpy is slow to import, so that waits until it is needed."""

from typing import Any

import numpy as np

from benchwatch_adapters.networks.builder import NetworkBuilder, tables_only
from benchwatch_bn.errors import InputError
from benchwatch_bn.network import DiscreteNode, GaussianNode, Network


def from_pgmpy(model: Any) -> Network:
    """A `DiscreteBayesianNetwork` or `LinearGaussianBayesianNetwork`. Names become text."""
    if not hasattr(model, "cpds"):
        raise InputError(f"expected a Bayesian network of pgmpy, not a {type(model).__name__}")
    builder, cpds = NetworkBuilder(), {cpd.variable: cpd for cpd in model.cpds}
    for name in model.nodes:
        states = getattr(cpds.get(name), "state_names", {}).get(name)
        builder.declare(str(name), states and [str(state) for state in states])
        if name not in cpds or set(cpds[name].variables[1:]) != set(model.predecessors(name)):
            raise InputError(f"node {name!r} has no CPD that matches its parents")
    for cpd in cpds.values():
        name, *parents = map(str, cpd.variables)
        if hasattr(cpd, "beta"):
            beta = np.array(cpd.beta, dtype=float)
            builder.define(GaussianNode(name, beta[0], float(cpd.std), tuple(parents), beta[1:]))
        elif hasattr(cpd, "state_names"):
            builder.set_table(name, parents, _table(cpd, builder))
        else:
            raise InputError(f"cannot represent node {name!r}, a {type(cpd).__name__}")
    return builder.network()


def to_pgmpy(network: Network) -> Any:
    """A `DiscreteBayesianNetwork` or, if every node is continuous, a linear Gaussian one."""
    try:
        from pgmpy.factors.continuous import LinearGaussianCPD
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork
    except ModuleNotFoundError:
        raise InputError("this needs pgmpy: pip install 'benchwatch[pgmpy]'") from None

    if any(network.sizes):
        nodes = tables_only(network, "pgmpy has no hybrid network with tables, and")
        model = DiscreteBayesianNetwork()
        states = {node.name: list(node.states) for node in nodes}
        cpds = [TabularCPD(**_tabular(node, states)) for node in nodes]
    else:
        model = LinearGaussianBayesianNetwork()
        cpds = [
            LinearGaussianCPD(n.name, [n.intercept, *n.weights], n.sigma, list(n.regressors))
            for n in network.nodes
            if isinstance(n, GaussianNode)
        ]
    model.add_nodes_from(network.names)
    model.add_edges_from(network.edges)
    model.add_cpds(*cpds)
    return model


def _tabular(node: DiscreteNode, states: dict[str, list[str]]) -> dict[str, Any]:
    return {
        "variable": node.name,
        "variable_card": len(node.states),
        "values": node.table.reshape(-1, len(node.states)).T,
        "evidence": list(node.parents) or None,
        "evidence_card": list(node.table.shape[:-1]) or None,
        "state_names": {name: states[name] for name in (node.name, *node.parents)},
    }


def _table(cpd: Any, builder: NetworkBuilder) -> Any:
    """The CPD's values as [*parents, own state]. It may list a parent's states in its own order."""
    table = np.array(cpd.values, dtype=float)
    for axis, variable in enumerate(cpd.variables):
        own, declared = list(map(str, cpd.state_names[variable])), builder.states(str(variable))
        if sorted(own) != sorted(declared):
            raise InputError(f"node {cpd.variable!r} gives its parent {variable!r} other states")
        table = table.take([own.index(state) for state in declared], axis)
    return np.moveaxis(table, 0, -1)
