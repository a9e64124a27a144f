"""The likelihood of cases under a network."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from benchwatch_bn.arrays import Floats
from benchwatch_bn.graph import Graph
from benchwatch_bn.graph.cases import as_cases, check_values
from benchwatch_bn.graph.distributions import log_density
from benchwatch_bn.inference.engine import Inference


def log_likelihood(network: Graph, cases: ArrayLike) -> Floats:
    """log p(case), or −inf. Only cases with missing values need a circuit."""
    rows = as_cases(network, cases)
    check_values(network, rows, range(len(network.names)))
    missing = np.isnan(rows)
    partial = missing.any(axis=1)
    columns = dict(zip(network.names, rows[~partial].T, strict=True))
    logs = np.zeros(len(rows))
    logs[~partial] = sum(log_density(node, columns) for node in network.nodes)
    if partial.any():
        seen = tuple(network.names[v] for v in np.flatnonzero(~missing[partial].all(axis=0)))
        logs[partial] = _engine(network, seen).evaluate(rows[partial]).log_evidence
    return logs


@lru_cache(maxsize=2)
def _engine(network: Graph, observed: tuple[str, ...]) -> Inference:
    return Inference(network, targets=(), observed=observed)
