"""A finished diagnosis: what the learner hands to the pipeline."""

from dataclasses import dataclass

from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.imported import ImportedTracker
from benchwatch_bn.diagnosis.scoring import Parameters
from benchwatch_bn.diagnosis.summary import Coverage, EdgeEffect
from benchwatch_bn.diagnosis.tracker import LearnedTracker
from benchwatch_bn.diagnosis.verdicts import Tracker
from benchwatch_bn.network import Network
from benchwatch_bn.storage import decode, encode, format_of


@dataclass(frozen=True, eq=False)
class DiagnosisModel:
    spec: BenchSpec
    network: Network
    beta: float
    cases: int
    parameters: Parameters | None  # None for an imported network, which diagnoses as it stands
    effects: tuple[EdgeEffect, ...] = ()
    coverage: Coverage | None = None

    def tracker(self, previous: Tracker | None = None) -> Tracker:
        """`previous`, the tracker of an earlier model, hands over its belief and windows."""
        if self.parameters is None:
            return ImportedTracker(self.spec, self.network)
        return LearnedTracker(self.spec, self.parameters, previous)

    def to_bytes(self) -> bytes:
        return encode(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> "DiagnosisModel":
        if format_of(data) == 1:
            from benchwatch_bn.diagnosis.upgrading.models import upgraded_model

            return upgraded_model(data)
        return decode(data, cls)
