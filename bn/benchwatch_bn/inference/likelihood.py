"""The likelihood of cases under a network."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from benchwatch_bn.arrays import Floats
from benchwatch_bn.inference.engine import Inference
from benchwatch_bn.network import Network
from benchwatch_bn.network.cases import as_cases, check_values
from benchwatch_bn.network.distributions import log_density


def log_likelihood(network: Network, cases: ArrayLike) -> Floats:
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
def _engine(network: Network, observed: tuple[str, ...]) -> Inference:
    return Inference(network, targets=(), observed=observed)
