"""Online learning of structure and parameters. docs/method.md explains the method."""

from benchwatch_bn.learning.learner import OnlineLearner
from benchwatch_bn.learning.moves import Edit

__all__ = ["Edit", "OnlineLearner"]
