"""What a replay's `alarms` and `suspect` columns come to. A row is one second."""

import numpy as np

from tests.benchmarks.diagnosis_runs import alarmed


def sounding(replayed):
    """[row]: whether any alarm is on."""
    return (replayed["alarms"].list.join("") != "").to_numpy()


def onsets(is_on):
    """[row]: whether it comes on there."""
    return np.diff(is_on.astype(int), prepend=0) > 0


def raises(replayed):
    """[row]: how many alarms come on there, of any kind."""
    names = set(replayed["alarms"].explode()) - {""}
    return sum((onsets(alarmed(replayed, name)) for name in names), np.zeros(len(replayed), int))


def per_hour(counts):
    return 3600 * counts.mean()


def undiagnosed(replayed):
    return replayed["unexplained"].is_null().to_numpy()


def suspected(replayed, sensor):
    """[row] twice: whether `suspect` names that sensor alone, and whether it names it at all."""
    names = replayed["suspect"].fill_null("")
    return (names == sensor).to_numpy(), names.str.split(" ").list.contains(sensor).to_numpy()


def share(flags):
    """NaN for no rows, which meets no target."""
    return flags.mean() if len(flags) else np.nan


def percent(value):
    return "no rows" if np.isnan(value) else f"{value:.1%}"
