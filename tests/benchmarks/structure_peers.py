"""The batch learners that the online learner is measured against. Each returns edges."""

import logging
import time

import numpy as np
import pandas as pd
import pyagrum as gum

from benchwatch_bn import DiscreteNode, Network

DIRICHLET = 0.3


def agrum(network, cases, method):
    """pyAgrum's `method` on its defaults, and the CPU seconds it took after loading the cases."""
    template = gum.BayesNet()
    for name, size in zip(network.names, network.sizes, strict=True):
        template.add(gum.RangeVariable(name, "", 0, size - 1))
    learner = gum.BNLearner(pd.DataFrame(cases.astype(int), columns=network.names), template)
    learner.setNumberOfThreads(1)
    getattr(learner, method)()
    start = time.process_time()
    arcs = learner.learnDAG().arcs()
    seconds = time.process_time() - start
    return [(learner.nameFromId(a), learner.nameFromId(b)) for a, b in sorted(arcs)], seconds


def agrum_climbing(network, cases):
    return agrum(network, cases, "useGreedyHillClimbing")[0]


def agrum_miic(network, cases):
    return agrum(network, cases, "useMIIC")[0]


def pgmpy_climbing(network, cases):
    from pgmpy.causal_discovery import HillClimbSearch

    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    frame = pd.DataFrame(cases, columns=network.names)
    if discrete := all(network.sizes):
        frame = frame.astype(int).astype("category")
    search = HillClimbSearch(
        "bic-d" if discrete else "bic-g", return_type="dag", show_progress=False
    )
    return list(search.fit(frame).causal_graph_.edges())


def refitted(network, edges, cases):
    """The network's nodes on these edges, with tables fitted under Dirichlet(0.3)."""
    nodes = []
    for node in network.nodes:
        parents = tuple(parent for parent, child in edges if child == node.name)
        family = [network.index(name) for name in (*parents, node.name)]
        counts = np.full([network.sizes[i] for i in family], DIRICHLET)
        np.add.at(counts, tuple(cases[:, family].astype(int).T), 1)
        table = counts / counts.sum(axis=-1, keepdims=True)
        nodes.append(DiscreteNode(node.name, node.states, parents, table))
    return Network(nodes)
