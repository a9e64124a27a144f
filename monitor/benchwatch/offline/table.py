"""Steps as the columns of `replay`'s table."""

import numpy as np

from benchwatch.pipeline.events import Steps
from benchwatch_adapters.logs.writer import Column


def table_columns(steps: Steps, detail: bool) -> dict[str, Column]:
    states = [f"{fault}.{state}" for fault, own in steps.faults.items() for state in own]
    columns: dict[str, Column] = {"time": steps.times}
    columns |= zip(states, steps.probabilities.T, strict=True)
    columns |= {"unexplained": steps.unexplained, "alarms": _alarm_lists(steps)}
    if detail:
        columns["state"] = steps.states
        for kind, values in (("observed", steps.observed), ("expected", steps.expected)):
            columns |= zip((f"{kind}:{name}" for name in steps.sensors), values.T, strict=True)
        for opinion, chances in steps.opinions.items():
            columns |= zip((f"{opinion}:{state}" for state in states), chances.T, strict=True)
    return columns


def _alarm_lists(steps: Steps) -> list[str]:
    ids = np.array(steps.alarm_ids)
    is_change = np.concatenate(([True], (steps.alarms[1:] != steps.alarms[:-1]).any(axis=1)))
    texts = [" ".join(ids[active]) for active in steps.alarms[is_change]]
    return [texts[place - 1] for place in np.cumsum(is_change).tolist()]
