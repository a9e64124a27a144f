"""The edges between departures: their weights, and what they leave unexplained."""

from graphlib import TopologicalSorter

import numpy as np

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.diagnosis.shifts import Graph
from benchwatch_bn.features.regression import Moments, moments_of, regress

_SWAMPING = 20.0  # a parent's variance between runs, over that within, which halves its weight


def fit_graph(
    departures: Floats, runs: Ints, links: Floats, floor: Floats, levels: Floats
) -> Graph:
    """From healthy [step, sensor] departures without gaps; `links` is [child, parent].

    As with the maps, two quantities that drift together once or twice earn little weight.
    Nor does a parent whose `levels`, variances between runs, would swamp what it explains.
    """
    moments = moments_of(np.column_stack([np.ones(len(runs)), departures]), runs)
    families, weights = {child: np.flatnonzero(own) for child, own in enumerate(links)}, []
    for child, parents in families.items():
        own = np.r_[0, parents + 1, child + 1]
        family = Moments(moments.grams[:, :, own[:, None], own], moments.freedom)
        regression = regress(family, np.arange(len(own) - 1) - 1, len(own) - 1, floor[child])
        weights.append(
            regression.solve(own[:-1] >= 0)[1:] / (1 + (levels[parents] / _SWAMPING) ** 2)
        )
    return Graph(
        np.array(list(TopologicalSorter(families).static_order()), np.int64),
        np.cumsum([0, *map(len, weights)]),
        np.concatenate(list(families.values())),
        np.concatenate(weights),
    )


def weight_matrix(graph: Graph) -> Floats:
    """[child, parent]"""
    size = len(graph.order)
    matrix = np.zeros((size, size))
    matrix[np.repeat(np.arange(size), np.diff(graph.bounds)), graph.parents] = graph.weights
    return matrix


def spreading_of(graph: Graph) -> Floats:
    """[departure, residual]: how a shift of each residual moves each departure."""
    return np.asarray(np.linalg.inv(np.eye(len(graph.order)) - weight_matrix(graph)))


def residuals_of(graph: Graph, departures: Floats, filled: Floats) -> Floats:
    """[step, sensor]; NaN where the sensor's own departure is. Parents are read from `filled`."""
    return departures - filled @ weight_matrix(graph).T
