"""Fault diagnosis on the learned network. docs/diagnosis.md explains the method."""

from typing import TYPE_CHECKING

from benchwatch_bn.diagnosis.bench import BenchSpec, Cases
from benchwatch_bn.exports import lazy_exports

if TYPE_CHECKING:
    from benchwatch_bn.diagnosis.learner import DiagnosisLearner
    from benchwatch_bn.diagnosis.model import DiagnosisModel
    from benchwatch_bn.diagnosis.verdicts import Tracker, Verdicts

__all__ = ["BenchSpec", "Cases", "DiagnosisLearner", "DiagnosisModel", "Tracker", "Verdicts"]

__getattr__ = lazy_exports(
    __name__,
    {
        "DiagnosisLearner": ".learner",
        "DiagnosisModel": ".model",
        "Tracker": ".verdicts",
        "Verdicts": ".verdicts",
    },
)
