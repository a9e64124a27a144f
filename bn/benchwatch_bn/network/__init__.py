"""Conditional linear Gaussian networks."""

from benchwatch_bn.network.network import Network
from benchwatch_bn.network.nodes import DiscreteNode, Effect, GaussianNode, Node

__all__ = ["DiscreteNode", "Effect", "GaussianNode", "Network", "Node"]
