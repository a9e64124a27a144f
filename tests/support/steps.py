"""Blocks of steps with chosen probabilities and alarms, for what only displays them."""

import numpy as np

from benchwatch.pipeline.events import Steps, Suspicion


def make_steps(times, faults, lanes, alarms=None, sensors=("pressure",)):
    """`lanes` is [step, each faulty state and then unexplained]; `alarms` is {id: flags}."""
    times, lanes, alarms = np.asarray(times, float), np.asarray(lanes, float), alarms or {}
    bounds = np.cumsum([len(states) - 1 for states in faults.values()])
    columns = [np.c_[1 - own.sum(axis=1), own] for own in np.split(lanes, bounds, axis=1)[:-1]]
    readings = np.tile(times[:, None], len(sensors))
    return Steps(
        times=times,
        states=np.where(np.isnan(lanes[:, -1]), "idle", "monitoring").tolist(),
        verdicts=np.where(np.isnan(lanes[:, -1]), "unknown", "ok").tolist(),
        starts=np.zeros(len(times), bool),
        running=np.ones(len(times), bool),
        sensors=tuple(sensors),
        units=("",) * len(sensors),
        observed=readings,
        readings=readings,
        expected=readings,
        spread=np.ones_like(readings),
        doubt=np.zeros_like(readings),
        suspicion=Suspicion(*np.zeros((3, *readings.shape))),
        faults=faults,
        probabilities=np.hstack([np.empty((len(times), 0)), *columns]),
        opinions={},
        unexplained=lanes[:, -1],
        alarm_ids=tuple(alarms),
        alarms=np.array(list(alarms.values()), bool).reshape(-1, len(times)).T,
        unjudged=np.zeros(readings.shape, int),
        reasons=("",),
        version=1,
    )
