"""A model version as people are shown it: what each edge does, and where health was seen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

import msgspec

from benchwatch.config import Config
from benchwatch.config.values import quantity
from benchwatch.store import load_model
from benchwatch.ui.drawing.coverage import CoverageMap, coverage_map
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.records import Version

if TYPE_CHECKING:
    from benchwatch.pipeline import Model
    from benchwatch_bn.diagnosis.summary import EdgeEffect

_ANY_SIZE = {"low": "↓ by any amount", "high": "↑ by any amount", "either": "↕ by any amount"}


class ShownEffect(msgspec.Struct, frozen=True):
    parent: str
    child: str
    kind: str  # as in `EdgeEffect`
    size: float | None  # in the child's unit; None where any amount counts
    state: str | None
    text: str


class ShownVersion(Version, frozen=True, kw_only=True):
    effects: list[ShownEffect]
    coverage: CoverageMap | None


def stored_version(config: Config, store: Store, number: int) -> ShownVersion:
    return shown_version(store.models.version(number), load_model(config, store, number))


def shown_version(version: Version, model: Model) -> ShownVersion:
    """In the names and units that the model was learned in."""
    columns = model.layout.columns if model.layout else ()
    units = defaultdict(str, {column.sensor.name: column.sensor.unit for column in columns})
    effects = model.diagnosis.effects if model.diagnosis else ()
    coverage = model.diagnosis.coverage if model.diagnosis else None
    return ShownVersion(
        **msgspec.structs.asdict(version),
        effects=[_shown(effect, units) for effect in effects],
        coverage=coverage_map(coverage, units) if coverage and coverage.points else None,
    )


def _shown(effect: EdgeEffect, units: Mapping[str, str]) -> ShownEffect:
    arrow = "↑" if effect.size > 0 else "↓" if effect.size < 0 else "·"
    text = f"{arrow} {quantity(abs(effect.size), units[effect.child], 2)}"
    if effect.kind == "swing":
        text += " in a typical swing"
    elif effect.kind == "slope":
        text += f" for each {units[effect.parent] or 'unit'} above expected"
    text = _ANY_SIZE.get(effect.kind, text)
    if effect.state not in (None, "present"):
        text += f" when {effect.state}"
    size = None if effect.kind in _ANY_SIZE else effect.size
    return ShownEffect(effect.parent, effect.child, effect.kind, size, effect.state, text)
