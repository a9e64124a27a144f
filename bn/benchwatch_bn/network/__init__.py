"""Conditional linear Gaussian networks."""

from benchwatch_bn.graph.nodes import DiscreteNode, Effect, GaussianNode, Node
from benchwatch_bn.network.network import Network

__all__ = ["DiscreteNode", "Effect", "GaussianNode", "Network", "Node"]
