"""One round of learning: a pure step from one state to the next."""

from dataclasses import dataclass, field, replace
from math import ceil
from typing import Self

import numpy as np

from benchwatch_bn.learning.change import find_change
from benchwatch_bn.learning.evidence import Evidence
from benchwatch_bn.learning.filling import redrawn, seeded, without_glitches
from benchwatch_bn.learning.maturity import Contest, Credits
from benchwatch_bn.learning.memory import RecentCases
from benchwatch_bn.learning.moves import Edit
from benchwatch_bn.learning.prior import Prior
from benchwatch_bn.learning.scores import Scores
from benchwatch_bn.learning.search import Search
from benchwatch_bn.learning.settings import Constraints, Settings
from benchwatch_bn.learning.structure import Structure

HALF_MATURE = 5000  # n₀, in independent cases
EXPLORE_GROWTH = 0.4  # compound moves are tried each time the cases grow by this share
MAX_SWEEPS = 12
SWEEP_BUDGET = 6000  # sweeps times edges
FILL_PASSES = 20  # times the root of the share of readings missing


@dataclass(frozen=True, eq=False)
class State:
    memory: RecentCases
    prior: Prior
    structure: Structure
    challenger: Structure
    credits: Credits = field(default_factory=dict)
    experience: float = 0.0  # independent cases since the last change
    explored: int = 0  # how many cases had come when compound moves were last tried
    rounds: int = 0

    def beta(self, max_beta: float) -> float:
        return max_beta * self.experience / (self.experience + HALF_MATURE)


class Round:
    """Get one from `begin`. `state` follows each later step."""

    def __init__(
        self,
        state: State,
        first_id: int,
        settings: Settings,
        constraints: Constraints,
        random: np.random.Generator,
    ) -> None:
        self.state, self._settings, self._constraints = state, settings, constraints
        self._first_id, self._received = first_id, int(state.memory.ids[-1]) + 1
        self._random, self._unseen = random, state.memory.rows_from(first_id)

    @classmethod
    def begin(
        cls, state: State, new: list[RecentCases], settings: Settings, constraints: Constraints
    ) -> Self:
        """Take the new cases into memory."""
        memory = state.memory.joined(*new).bounded(settings.memory, constraints.faults)
        random = np.random.default_rng([settings.seed, int(memory.ids[-1]) + 1])
        network = state.prior.network
        memory = without_glitches(seeded(memory, network, random), np.array(network.sizes))
        return cls(replace(state, memory=memory), int(new[0].ids[0]), settings, constraints, random)

    def evidence(self, first: bool = True) -> Evidence:
        """The cases, with their gaps drawn afresh."""
        state = self.state
        evidence = Evidence.under(state.memory, state.prior, state.challenger)
        if not state.memory.missing[evidence.rows.start :].any():
            return evidence
        # The gaps in new cases hold noise as yet, so fit without them if there are enough others.
        stop = self._unseen.start if first and not self._mostly_new else None
        network = evidence.network(state.challenger, stop)
        memory = redrawn(state.memory, evidence.rows, network, self._random)
        self.state = replace(state, memory=memory)
        return Evidence.under(memory, state.prior, state.challenger)

    def learn(self) -> tuple[Evidence, list[Edit]]:
        """Move the challenger on, and let the network take what its maturity allows."""
        proposed, rounds = self.state.challenger, self.state.rounds
        scores = self._search(self.evidence(), sweeps=0)
        climbed, unseen = self.state.challenger, len(self._unseen)
        change = find_change(scores.evidence, climbed, self._constraints, unseen, rounds)
        if change is not None:
            self._start_again(scores.evidence, change)
            proposed = self.state.structure
            scores = self._search(self.evidence(first=False), sweeps=0)
        scores = self._explore(scores)
        edits = self._contest(scores, proposed)
        self._mature(scores.evidence)
        return scores.evidence, edits

    def _contest(self, scores: Scores, proposed: Structure) -> list[Edit]:
        """`proposed` is the challenger as it stood before it saw this round's cases."""
        state, beta = self.state, self.state.beta(self._settings.max_beta)
        contest = Contest(scores, state.structure, beta, self._random)
        credits = contest.credited(state.credits, proposed, self._unseen)
        contest.adopt(state.challenger, credits, self._constraints)
        self.state = replace(state, structure=contest.structure, credits=credits)
        return contest.edits

    def _mature(self, evidence: Evidence) -> None:
        state, shares = self.state, np.delete(evidence.shares, self._constraints.faults)
        new = self._received - max(self._first_id, state.prior.epoch)
        experience = state.experience + new * float(shares.mean() if len(shares) else 1)
        self.state = replace(state, experience=experience, rounds=state.rounds + 1)

    @property
    def _mostly_new(self) -> bool:
        return 2 * len(self._unseen) > len(self.state.memory.rows_from(self.state.prior.epoch))

    def _explore(self, scores: Scores) -> Scores:
        state = self.state
        due = min(EXPLORE_GROWTH * (state.explored - state.prior.epoch), 2 * self._settings.memory)
        if self._received - state.explored < due:
            return scores
        self.state = replace(state, explored=self._received)
        # Gaps and residuals depend on the structure, and it on them.
        for _ in range(ceil(FILL_PASSES * min(state.memory.missing.mean(), 0.4) ** 0.5)):
            scores = self._search(self.evidence(first=False), sweeps=1)
        if self._mostly_new:
            sweeps = SWEEP_BUDGET // (1 + sum(map(len, self.state.challenger)))
            return self._search(self.evidence(first=False), min(max(sweeps, 2), MAX_SWEEPS))
        return self._search(scores.evidence, 2, scores)

    def _search(self, evidence: Evidence, sweeps: int, scores: Scores | None = None) -> Scores:
        """Move the challenger on."""
        state, constraints = self.state, self._constraints
        scores = scores or Scores(evidence, constraints, state.structure)
        start = state.challenger if scores.respects(state.challenger) else state.structure
        search = Search(start, scores.neighbours)
        search.climb()
        idle = 0
        for _ in range(sweeps):
            gained = search.explore(self._random)
            if (idle := 0 if gained else idle + 1) >= sweeps / 3:
                break
        if not constraints.affordable(search.structure, start):
            search = Search(start, scores.neighbours)
            search.climb(lambda structure: constraints.affordable(structure, start))
        self.state = replace(state, challenger=search.structure)
        return scores

    def _start_again(self, evidence: Evidence, change: int) -> None:
        """What is known becomes the prior, and maturity falls to nothing."""
        state, memory = self.state, self.state.memory
        network = evidence.network(state.structure, memory.rows_from(change).start)
        first_rows = [evidence.valid_rows(*family).start for family in enumerate(state.structure)]
        prior = Prior(network, change, memory.ids[first_rows])
        self.state = State(memory, prior, state.structure, state.structure, explored=change)
