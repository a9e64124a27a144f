"""The likelihood of cases under a network."""

import numpy as np
from numpy.typing import ArrayLike

from benchwatch_bn.arrays import Floats
from benchwatch_bn.network import Network
from benchwatch_bn.network.distributions import log_density


def log_likelihood(network: Network, cases: ArrayLike) -> Floats:
    rows = np.asarray(cases, dtype=float)
    if np.isnan(rows).any():
        raise NotImplementedError
    columns = dict(zip(network.names, rows.T, strict=True))
    return sum((log_density(node, columns) for node in network.nodes), np.zeros(len(rows)))
