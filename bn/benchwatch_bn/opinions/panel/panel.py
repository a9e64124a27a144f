"""A trained panel: what it holds, and its stored form."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.upgrading.baseline import maps_of
from benchwatch_bn.diagnosis.upgrading.format_1 import Gauge
from benchwatch_bn.features.maps import Maps
from benchwatch_bn.opinions.archive import read_archive, restore, write_archive
from benchwatch_bn.opinions.panel.features import Features
from benchwatch_bn.opinions.panel.opinion import Filter, Opinion
from benchwatch_bn.opinions.panel.tracker import Members, PanelTracker
from benchwatch_bn.opinions.predictors import Predictor
from benchwatch_bn.storage import decode, encode, format_of

NETWORK, POOLED = "network", "pooled"


class ComparisonRow(NamedTuple):
    """One line of the comparison. Scores are on the held-out steps that it answered."""

    name: str
    accuracy: float  # every fault's likeliest state is right
    log_loss: float  # summed over the faults
    calibration_error: float
    answered: float  # share of the steps
    weight: float
    seconds: float | None = None  # of training, with its folds and search
    rows: int | None = None  # that it was trained on
    inputs: str = ""


@dataclass(frozen=True, eq=False)
class Panel(Members):
    comparison: tuple[ComparisonRow, ...]  # the network, each opinion, and the pool

    @property
    def weights(self) -> dict[str, float]:
        return {line.name: line.weight for line in self.comparison if line.name != POOLED}

    def fits(self, spec: BenchSpec) -> bool:
        """Whether the sensors and states that it was trained on are still there."""
        states = {(fault.name, state) for fault in spec.faults for state in fault.states[1:]}
        known = all(states.issuperset(condition.items()) for condition in self.conditions)
        return known and set(self.spec.sensors) <= set(spec.sensors)

    def tracker(self, spec: BenchSpec, previous: PanelTracker | None = None) -> PanelTracker:
        """A tracker for readings and verdicts in the order of `spec`, which it must fit."""
        return PanelTracker(self, self.weights, self.to_bytes(), spec, previous)

    def to_bytes(self) -> bytes:
        parts: dict[str, Any] = {"features": asdict(self.features)}
        for name, one in self.opinions.items():
            parts[name] = asdict(one.predictor) | {"columns": one.columns, "bounds": one.bounds}
        arrays = {f"{part}.{key}": array for part in parts for key, array in parts[part].items()}
        arrays["bench"] = np.frombuffer(encode((self.spec, self.maps)), np.uint8)
        kinds = {name: (type(o.predictor).__name__, o.filter) for name, o in self.opinions.items()}
        header = {"conditions": self.conditions, "opinions": kinds, "comparison": self.comparison}
        return write_archive(header, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with read_archive(data, "second opinions") as (header, arrays):

            def part(name: str) -> dict[str, Any]:
                return {key.removeprefix(f"{name}."): array for key, array in arrays.items()}

            spec, maps = _bench(arrays["bench"].tobytes())
            conditions, features = header["conditions"], restore(Features, part("features"))
            opinions = {
                name: _opinion(kind, part(name), len(conditions), Filter(*rates))
                for name, (kind, rates) in header["opinions"].items()
            }
            comparison = tuple(ComparisonRow(*line) for line in header["comparison"])
            panel = cls(spec, maps, conditions, features, opinions, comparison)
            # A trial step finds any index that is out of range.
            panel.tracker(spec).beliefs(np.zeros((1, len(spec.sensors))), np.ones(1, bool))
            return panel


def _bench(data: bytes) -> tuple[BenchSpec, Maps]:
    if format_of(data) == 1:
        spec, gauge = decode(data, tuple[BenchSpec, Gauge])
        return spec, maps_of(gauge)
    return decode(data, tuple[BenchSpec, Maps])


def _opinion(kind: str, arrays: dict[str, Any], conditions: int, filter: Filter) -> Opinion:
    predictor = Predictor.restore(kind, arrays, (len(arrays["columns"]), conditions))
    return Opinion(arrays["columns"], arrays["bounds"], predictor, filter)
