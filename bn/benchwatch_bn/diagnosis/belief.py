"""From belief in causes to belief in fault states, in each sensor being off, and in health."""

from typing import NamedTuple

import numpy as np

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.causes import Catalogue
from benchwatch_bn.diagnosis.filtering import Beliefs
from benchwatch_bn.diagnosis.jumps import LASTED
from benchwatch_bn.diagnosis.layout import Layout

_LEAST_CHANCE = 2e-4  # of any state: a model can be wrong in ways that it does not know
_STRANGER_CHANCE, _STRANGER_SHARE = 0.008, 0.5  # of states with no effects and few cases or none
_CLEAR = 12.0  # the χ² of a shift that is plainly one of many
# How far the patterns still name a labelled fault when the shifts say that one sensor is off, or
# that several are. A fault that outgrows its cases looks like those.
_BESIDE_ONE, _BESIDE_SEVERAL = 0.6, 0.95


class Belief(NamedTuple):
    """By step. Each but `healthy` is of something wrong."""

    healthy: Floats
    unnamed: Floats  # for no named fault
    faulty: Floats  # [step, state]; 0 for each fault's health
    instrument: Floats  # [step, column]
    engine: Floats  # [step, column]


def belief_of(beliefs: Beliefs, catalogue: Catalogue) -> Belief:
    instrument, engine = np.split(beliefs.causes[:, catalogue.fitted : -1], 2, axis=1)
    shifts, variances, jumps = beliefs.shifts.swapaxes(0, 1)[:LASTED]
    among_many = beliefs.causes[:, -1:] * (shifts**2 > _CLEAR * (variances + jumps)) / 2
    faulty = beliefs.causes @ catalogue.states
    return Belief(
        beliefs.alone[:, -1], beliefs.unknown, faulty, instrument + among_many, engine + among_many
    )


def by_patterns(
    belief: Belief,
    beliefs: Beliefs,
    catalogue: Catalogue,
    labelled: Flags,
    patterns: Floats,
    healthy: Floats,
) -> Belief:
    """Given health or one labelled condition, it is the patterns that tell them apart.

    `labelled` marks those causes. The patterns give [step, state] `patterns`, and `healthy`.
    """
    alone = beliefs.alone[:, :-1]
    given = belief.healthy + alone[:, labelled].sum(axis=1)
    one = alone[:, catalogue.fitted : -1].sum(axis=1)
    share = given + _BESIDE_ONE * one + _BESIDE_SEVERAL * (belief.unnamed - one).clip(0)
    others = belief.faulty - alone[:, labelled] @ catalogue.states[labelled]
    others *= ((1 - share) / (1 - given).clip(1e-9)).clip(0, 1)[:, None]
    return belief._replace(
        healthy=belief.healthy * healthy, faulty=others + share[:, None] * patterns
    )


def with_suspicion(belief: Belief, anything: Floats) -> Belief:
    """Something else is off as well, by evidence of its own."""
    unnamed = belief.unnamed + (1 - belief.unnamed) * anything
    return belief._replace(healthy=belief.healthy * (1 - anything), unnamed=unnamed)


def probabilities_of(belief: Belief, layout: Layout, strangers: Floats) -> Floats:
    """[step, state]. States of which little or nothing is known share in what has no name."""
    if not len(layout.sizes):
        return belief.faulty
    chances = belief.faulty.clip(0)
    chances[:, layout.healthy] = 0
    chances[:, layout.healthy] = (1 - np.add.reduceat(chances, layout.healthy, axis=1)).clip(0)
    open_to = np.bincount(layout.fault_of, strangers)[layout.fault_of]
    given = open_to * (_STRANGER_CHANCE + _STRANGER_SHARE * belief.unnamed[:, None])
    chances = (1 - given) * chances + given * strangers
    return np.asarray(chances + _LEAST_CHANCE * (1 / layout.sizes[layout.fault_of] - chances))
