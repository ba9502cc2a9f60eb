"""What an agent plays when it plans with a grouping, and which merges make it play badly."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gridabs import _core
from gridabs._util.arrays import Flags, Floats, Ints
from gridabs.abstraction.conflicts import find_conflicts
from gridabs.abstraction.partition import Grouping
from gridabs.abstraction.quotients import Quotient, quotient
from gridabs.errors import LimitError
from gridabs.mdp import MDP
from gridabs.solving.kept import judged_horizon
from gridabs.solving.regret import gaps_of, losses_by_state
from gridabs.solving.values import MAX_WORK, TIE, Solution, optimum, solve

EXPLAINED = 0.9  # the share of the loss whose mistakes are traced back
MAX_MISTAKES = 500


class CostlyMerge(NamedTuple):
    """Two merged states, for the sake of which a planner makes mistakes.

    Attributes:
        state: It seems better than it is, since its cluster offers an action that it does not have.
        other: The state that has that action.
        action: Its number in `other`.
        loss: The value that those mistakes lose from the start.
    """

    state: int
    other: int
    action: int
    loss: float


class QuotientPlan:
    """Playing, uniformly, the actions whose signature is worth the most in a quotient.

    Args:
        merged: The quotient.
        max_work: The transitions that solving it may visit.
    """

    def __init__(self, merged: Quotient, max_work: float = MAX_WORK) -> None:
        self._merged = merged
        self._abstract: Solution = solve(merged.mdp, horizon=judged_horizon(merged.ground), max_work=max_work)
        require_sharp(merged.mdp, self._abstract.blurred)
        self._q = np.append(self._abstract.q, 0)[merged.pair_of]  # terminal states' pairs, numbered -1, get the 0
        self.played: Flags = _core.best_pairs(merged.ground.kernel, self._q)  # [ground pairs]

    @cached_property
    def promised(self) -> Floats:
        """[ground states] What each is worth in the quotient, which is never less than the truth."""
        return self._abstract.values[self._merged.state_of]

    @cached_property
    def mistakes(self) -> tuple[Ints, Floats]:
        """The states in which most of the start's value is lost, worst first, and what is lost in each."""
        losses = losses_by_state(self._merged.ground, self.played)
        worst = np.argsort(-losses, kind="stable")[: min(np.count_nonzero(losses), MAX_MISTAKES)].astype(np.int32)
        worst = worst[: np.cumsum(losses[worst]).searchsorted(EXPLAINED * losses.sum()) + 1]
        return worst, losses[worst]

    def costly_merges(self) -> list[CostlyMerge]:
        """The merges behind the `mistakes`, the costliest first."""
        merged = self._merged
        mdp = merged.ground
        gaps = np.where(self.played, gaps_of(mdp), 0)
        excess = self.promised - optimum(mdp).values
        blamed: dict[int, float] = {}
        for state, loss in zip(*self.mistakes, strict=True):
            pair = mdp.first_pair[state] + gaps[mdp.first_pair[state] : mdp.first_pair[state + 1]].argmax()
            lure = self._lure(int(pair), excess)
            if lure is not None:
                blamed[lure] = blamed.get(lure, 0) + float(loss)
        found = []
        for state in sorted(blamed, key=blamed.__getitem__, reverse=True):
            block = merged.state_of[state]
            pairs = slice(merged.first_pair[block], merged.first_pair[block + 1])
            pair = merged.example[pairs][self._abstract.q[pairs].argmax()]
            found.append(CostlyMerge(state, int(mdp.pair_state[pair]), int(mdp.action[pair]), blamed[state]))
        return found

    def _lure(self, pair: int, excess: Floats) -> int | None:
        """Follow the most overrated outcomes from `pair`, to a state that cannot do what its cluster promises."""
        mdp = self._merged.ground
        seen = set()
        while True:
            ahead = mdp.next_state[mdp.first_outcome[pair] : mdp.first_outcome[pair + 1]]
            state = int(ahead[excess[ahead].argmax()])
            if mdp.terminal[state] or state in seen:
                return None
            seen.add(state)
            pair = int(mdp.first_pair[state] + self._q[mdp.first_pair[state] : mdp.first_pair[state + 1]].argmax())
            if self.promised[state] - self._q[pair] > TIE * abs(self.promised[state]):
                return state


def costly_merges(mdp: MDP, abstraction: Grouping) -> list[CostlyMerge]:
    """The merges to which planning with a grouping owes nine tenths of what it loses from the start.

    Args:
        mdp: The model.
        abstraction: An `Abstraction` or lists of states.

    Returns:
        Couples of merged states, the costliest first. There are none if the grouping loses nothing, exact or not.

    Examples:
        >>> costly_merges(gridabs.load([".S..G"], gamma=0.5), [[0], [1, 3], [2], [4]])
        [CostlyMerge(state=1, other=3, action=3, loss=0.25)]
    """
    merged = quotient(mdp, abstraction)
    return QuotientPlan(merged).costly_merges() if len(find_conflicts(merged)) else []


def require_sharp(mdp: MDP, blurred: Flags) -> None:
    """Refuse a model if one of its starts is `blurred` [n_states]."""
    if blurred[mdp.start > 0].any():
        raise LimitError(f"the goal is too far for floats to tell the values apart at gamma {mdp.gamma:g}")
