"""From labelled history to model versions."""

from typing import TYPE_CHECKING

from benchwatch_bn.exports import lazy_exports

if TYPE_CHECKING:
    from benchwatch.training.cases import labelled_cases
    from benchwatch.training.trainer import Trainer

__all__ = ["Trainer", "labelled_cases"]

__getattr__ = lazy_exports(__name__, {"Trainer": ".trainer", "labelled_cases": ".cases"})
