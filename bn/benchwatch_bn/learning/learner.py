"""Online learning of a network's edges and parameters."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.errors import InputError
from benchwatch_bn.graph.cases import as_cases, check_values
from benchwatch_bn.learning.adapting import adapted
from benchwatch_bn.learning.evidence import Evidence
from benchwatch_bn.learning.maturity import FULL_ROUND
from benchwatch_bn.learning.memory import RecentCases
from benchwatch_bn.learning.moves import Edit
from benchwatch_bn.learning.prior import Prior
from benchwatch_bn.learning.rounds import Round, State
from benchwatch_bn.learning.saving import Saved, from_arrays, to_arrays
from benchwatch_bn.learning.settings import MAX_BETA, MEMORY, Constraints, Settings
from benchwatch_bn.learning.structure import Edge
from benchwatch_bn.network import Network

MIN_ROUND = 10  # cases
ROUND_SHARE = 0.05  # of the cases held: early rounds are small
MAX_ROUNDS = 5  # into which a large batch is cut


class OnlineLearner:
    """Learns edges by add, delete and reverse under β-maturity; docs/method.md has the method.

    `memory` bounds the cases kept, and is shared fairly among the states of `faults`. A fault
    gets no new parents, and keeps its edges until cases show it. `operating_points` depend only
    on each other.

    >>> learner = OnlineLearner(Network.empty({"speed": None, "pressure": None}))
    >>> noise = np.random.default_rng(0).normal(size=(500, 2))
    >>> [edit.rule for edit in learner.learn_many(noise.cumsum(axis=1))]
    ['add']
    """

    _state: State
    _waiting: list[RecentCases]  # cases that no round has seen yet
    _evidence: Evidence | None  # the last round's, until the network has been fitted from it
    _network: Network | None

    def __init__(
        self,
        network: Network,
        *,
        max_beta: float | None = None,
        memory: int | None = None,
        seed: int = 0,
        required: Iterable[Edge] = (),
        forbidden: Iterable[Edge] = (),
        faults: Iterable[str] = (),
        operating_points: Iterable[str] = (),
    ) -> None:
        if not network.nodes:
            raise InputError("the network has no nodes to learn")
        self._settings = Settings(
            MAX_BETA if max_beta is None else max_beta,
            MEMORY if memory is None else memory,
            seed,
            tuple(required),
            tuple(forbidden),
            tuple(faults),
            tuple(operating_points),
        )
        self._constraints = Constraints(network, self._settings)
        self.cases = 0  # given so far
        self._begin(network)

    @property
    def beta(self) -> float:
        """The maturity: 0 at first and after a change, rising towards `max_beta`."""
        return self._state.beta(self._settings.max_beta)

    @property
    def edges(self) -> list[Edge]:
        """Those of `network`, without fitting it."""
        names, structure = self._state.prior.network.names, self._state.structure
        return [(names[p], name) for name, own in zip(names, structure, strict=True) for p in own]

    @property
    def changed_at(self) -> int:
        """How many cases had come when the system itself last changed; 0 if it never has."""
        return self._state.prior.epoch

    @property
    def network(self) -> Network:
        """The current edges, with parameters fitted to every valid case in memory."""
        if self._network is None:
            state = self._state
            if self._waiting:
                evidence = self._round().evidence()
            else:
                evidence = self._evidence or Evidence.under(
                    state.memory, state.prior, state.challenger
                )
            self._network, self._evidence = evidence.network(state.structure), None
        return self._network

    def learn_many(self, cases: ArrayLike, runs: ArrayLike | None = None) -> list[Edit]:
        """Learn from cases[n, node] in time order. Equal `runs[n]` mark one unbroken recording."""
        network = self._state.prior.network
        values = as_cases(network, cases).copy()
        check_values(network, values, range(len(network.nodes)))
        ids = np.zeros(len(values), int) if runs is None else np.array(runs)
        if ids.shape != (len(values),) or (ids.size and ids.dtype.kind not in "iu"):
            raise InputError(f"runs must be {len(values)} whole numbers, one for each case")
        parts = self._rounds_for(len(values))
        batches = zip(np.array_split(values, parts), np.array_split(ids, parts), strict=True)
        return [edit for batch in batches for edit in self._learn(*batch)]

    def revise(self, cases: RecentCases) -> list[Edit]:
        """Learn from cases that the caller keeps, and keep none. Ids from `cases` on are new."""
        edits, new = list[Edit](), np.flatnonzero(cases.ids >= self.cases)
        self._state = replace(self._state, memory=cases.take(cases.ids < self.cases))
        for rows in np.array_split(new, self._rounds_for(len(new))) if len(new) else ():
            self._waiting = [cases.take(rows)]
            edits += self._learn_waiting()
            self.cases = int(cases.ids[rows[-1]]) + 1
        self._state = replace(self._state, memory=cases.take(slice(0)))
        self._evidence = self._network = None
        return edits

    def restart(self) -> None:
        """Drop every case and all maturity. The network stays, as the new starting point."""
        self._begin(self.network)

    def adapt(self, network: Network, **settings: Any) -> "OnlineLearner":
        """A learner of other nodes, states or settings that keeps what this one knows.

        It takes the constructor's arguments. Nodes and states are matched by name.
        """
        learner = OnlineLearner(network, **settings)
        state = replace(self._state, memory=self._state.memory.joined(*self._waiting))
        learner._state = adapted(
            state, self._settings, network, learner._settings, learner._constraints
        )
        learner.cases = self.cases
        return learner

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """The whole state, for `benchwatch_bn.arrays.pack`."""
        return to_arrays(Saved(self._settings, self._state, self._waiting, self.cases))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """A learner that goes on exactly as the saved one would have."""
        saved = from_arrays(arrays)
        learner = cls(saved.state.prior.network, **vars(saved.settings))
        learner._state, learner._waiting, learner.cases = saved.state, saved.waiting, saved.cases
        return learner

    def _begin(self, network: Network) -> None:
        size, structure = len(network.nodes), self._constraints.admit(network.edges)
        memory = RecentCases.of(np.zeros((0, size)), np.zeros(0, int), 0)
        prior = Prior(network, self.cases, np.full(size, self.cases))
        self._state = State(memory, prior, structure, structure, explored=self.cases)
        self._waiting, self._evidence, self._network = [], None, None

    def _learn(self, values: Floats, runs: Ints) -> list[Edit]:
        if not len(values):
            return []
        latest = self._waiting[-1] if self._waiting else self._state.memory
        faults = self._constraints.faults
        labels = np.vstack([latest.values[-1:, faults], values[:, faults]])
        self._waiting.append(RecentCases.of(values, runs.astype(np.int64), self.cases))
        self.cases += len(values)
        self._network = self._evidence = None
        held, waiting = len(self._state.memory.ids), self.cases - self._waiting[0].ids[0]
        enough = waiting >= min(max(ROUND_SHARE * held, MIN_ROUND), FULL_ROUND)
        if not (enough or (held and (abs(labels - labels[0]) > 0).any())):
            return []
        return self._learn_waiting()

    def _rounds_for(self, cases: int) -> int:
        """A mature network needs a few rounds to be won over; a new one takes all at once."""
        return int(np.clip(cases // FULL_ROUND, 1, MAX_ROUNDS if self.beta else 1))

    def _learn_waiting(self) -> list[Edit]:
        current = self._round()
        self._evidence, edits = current.learn()
        self._state, self._waiting = current.state, []
        return edits

    def _round(self) -> Round:
        return Round.begin(self._state, self._waiting, self._settings, self._constraints)
