"""A learner's state as named arrays: the cases, and a JSON header for the rest."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from benchwatch_bn.errors import InputError
from benchwatch_bn.learning.memory import RecentCases
from benchwatch_bn.learning.prior import Prior
from benchwatch_bn.learning.rounds import State
from benchwatch_bn.learning.settings import Settings
from benchwatch_bn.learning.structure import Structure
from benchwatch_bn.network import Network

VERSION = 1


class Saved(NamedTuple):
    settings: Settings
    state: State
    waiting: list[RecentCases]  # cases that no round has seen yet
    cases: int


class _Header(msgspec.Struct):
    settings: Settings
    network: dict[str, Any]
    epoch: int
    progress: tuple[Structure, Structure, dict[str, float], float, int, int]
    held: int
    cases: int


def to_arrays(saved: Saved) -> dict[str, NDArray[Any]]:
    settings, state, waiting, cases = saved
    memory, prior, *progress = vars(state).values()
    header = _Header(
        settings, prior.network.to_dict(), prior.epoch, tuple(progress), len(memory.ids), cases
    )
    return {
        "version": np.array(VERSION),
        "header": np.frombuffer(msgspec.json.encode(header, enc_hook=np.generic.item), np.uint8),
        "since": prior.since,
        **memory.joined(*waiting)._asdict(),
    }


def from_arrays(arrays: Mapping[str, NDArray[Any]]) -> Saved:
    try:
        if (version := int(arrays["version"])) != VERSION:
            raise InputError(f"the learner was saved in format {version}; this reads {VERSION}")
        header = msgspec.json.decode(arrays["header"].tobytes(), type=_Header)
        memory = RecentCases._make(arrays[name] for name in RecentCases._fields)
        prior = Prior(Network.from_dict(header.network), header.epoch, arrays["since"])
    except (KeyError, msgspec.DecodeError) as error:
        raise InputError(f"not a saved learner: {error}") from None
    state = State(memory.take(slice(header.held)), prior, *header.progress)
    waiting = [memory.take(slice(header.held, None))] if len(memory.ids) > header.held else []
    return Saved(header.settings, state, waiting, header.cases)
