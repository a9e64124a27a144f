"""From labelled history to model versions."""

from typing import TYPE_CHECKING

from benchwatch_bn.exports import lazy_exports

if TYPE_CHECKING:
    from benchwatch.learning.cases import labelled_cases
    from benchwatch.learning.trainer import Trainer

__all__ = ["Trainer", "labelled_cases"]

__getattr__ = lazy_exports(__name__, {"Trainer": ".trainer", "labelled_cases": ".cases"})
