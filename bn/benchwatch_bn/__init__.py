"""Hybrid Bayesian networks: exact inference, online structure learning and diagnosis."""

from typing import TYPE_CHECKING

from benchwatch_bn.exports import lazy_exports

if TYPE_CHECKING:
    from benchwatch_bn.errors import InputError
    from benchwatch_bn.inference import Inference
    from benchwatch_bn.learning import Edit, OnlineLearner
    from benchwatch_bn.network import DiscreteNode, Effect, GaussianNode, Network

__all__ = [
    "DiscreteNode",
    "Edit",
    "Effect",
    "GaussianNode",
    "Inference",
    "InputError",
    "Network",
    "OnlineLearner",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "DiscreteNode": ".network",
        "Edit": ".learning",
        "Effect": ".network",
        "GaussianNode": ".network",
        "Inference": ".inference",
        "InputError": ".errors",
        "Network": ".network",
        "OnlineLearner": ".learning",
    },
)
