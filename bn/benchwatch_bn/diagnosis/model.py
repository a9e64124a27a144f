"""A finished diagnosis: what the learner hands to the pipeline."""

from dataclasses import dataclass
from typing import Self

from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.codec import decode, encode
from benchwatch_bn.diagnosis.scoring.parameters import Parameters
from benchwatch_bn.diagnosis.tracking.imported import ImportedTracker
from benchwatch_bn.diagnosis.tracking.tracker import LearnedTracker
from benchwatch_bn.diagnosis.verdicts import Tracker
from benchwatch_bn.network import Network


@dataclass(frozen=True, eq=False)
class DiagnosisModel:
    spec: BenchSpec
    network: Network
    beta: float
    cases: int
    parameters: Parameters | None  # None for an imported network, which diagnoses as it stands

    def tracker(self, previous: Tracker | None = None) -> Tracker:
        """`previous`, the tracker of an earlier model, hands over its belief and windows."""
        if self.parameters is None:
            return ImportedTracker(self.spec, self.network)
        return LearnedTracker(self.spec, self.parameters, previous)

    def to_bytes(self) -> bytes:
        return encode(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return decode(data, cls)
