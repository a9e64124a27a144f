"""Nodes, their distributions, and the graph that they form."""

from benchwatch_bn.graph.graph import Graph
from benchwatch_bn.graph.nodes import DiscreteNode, GaussianNode

__all__ = ["DiscreteNode", "GaussianNode", "Graph"]
