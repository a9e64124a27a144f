"""Steps as the columns of `replay`'s table."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from benchwatch.pipeline.events import SUSPECT_AT, Steps
from benchwatch_adapters.logs.writer import Column
from benchwatch_bn.arrays import Flags


def table_columns(steps: Steps, detail: bool) -> dict[str, Column]:
    states = [f"{fault}.{state}" for fault, own in steps.faults.items() for state in own]
    columns: dict[str, Column] = {"time": steps.times}
    columns |= zip(states, steps.probabilities.T, strict=True)
    columns["unexplained"] = steps.unexplained
    columns["alarms"] = _name_lists(steps.alarm_ids, steps.alarms)
    columns["suspect"] = _name_lists(steps.sensors, steps.suspicion.probabilities > SUSPECT_AT)
    columns["verdict"] = steps.verdicts
    if detail:
        columns["state"] = steps.states
        for kind, values in (("observed", steps.observed), ("expected", steps.expected)):
            columns |= zip((f"{kind}:{name}" for name in steps.sensors), values.T, strict=True)
        for opinion, chances in steps.opinions.items():
            columns |= zip((f"{opinion}:{state}" for state in states), chances.T, strict=True)
    return columns


def _name_lists(names: Sequence[str], chosen: Flags) -> list[str]:
    is_change = np.concatenate(([True], (chosen[1:] != chosen[:-1]).any(axis=1)))
    texts = [" ".join(compress(names, row)) for row in chosen[is_change].tolist()]
    return [texts[place - 1] for place in np.cumsum(is_change).tolist()]
