"""Leave out of commissioning the stretches that do not fit the rest of it."""

import numpy as np
from msgspec.structs import replace

from benchwatch.config import duration_text
from benchwatch.learning.cases import CaseReader, joined
from benchwatch.learning.ledger import Cursor
from benchwatch.learning.rounds import TrainingInputs
from benchwatch.pipeline.labels.spans import resolve
from benchwatch_adapters.store import Store
from benchwatch_adapters.store.records import Label
from benchwatch_bn.diagnosis.screening import odd_steps


def screened(label: Label, inputs: TrainingInputs, store: Store) -> Label:
    label, spans = replace(label, unscreened=False), resolve([label])
    stretches = store.history.read(label.timeline, label.start, label.stop, inputs.layout)
    times = [time for stretch in stretches for time in stretch.times.tolist()]
    if inputs.spec.imported or not times:
        return label
    reader = CaseReader(inputs.config, store, inputs.layout, inputs.spec, Cursor(), [])
    odd = odd_steps(inputs.spec, joined(list(reader.batches(spans))))[-len(times) :]
    bounds = np.flatnonzero(np.diff(odd >= 0, prepend=False, append=False)).reshape(-1, 2)
    if not len(bounds):
        return label
    length = duration_text(np.count_nonzero(odd >= 0) * inputs.config.step)
    names = " and ".join(inputs.spec.sensors[place].name for place in np.unique(odd[odd >= 0]))
    return replace(
        label,
        left_out=tuple((times[first], times[stop - 1]) for first, stop in bounds.tolist()),
        note=f"{label.note}, without {length} in which {names} did not fit the rest",
    )
