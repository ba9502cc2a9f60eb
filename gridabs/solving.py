"""Optimal values and policies."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gridabs import _core, checks
from gridabs.errors import InputError, LimitError
from gridabs.mdp import MDP, Flags, Floats, Ints, check_mdp, once_per_model, owners, read_only, states_with

TIE = 1e-9  # values this close, relative to their size, are equal
MAX_WORK = 5e9  # some seconds: what scores and tables spend on one model before they leave a figure out


@dataclass(frozen=True, eq=False)
class Solution:
    """The optimal values of an MDP, and what follows from them."""

    mdp: MDP
    gamma: float
    values: Floats  # [n_states]

    @property
    def start_value(self) -> float:
        """The mean value over the start distribution."""
        return start_value(self.mdp, self.values)

    @cached_property
    def q(self) -> Floats:
        """[n_pairs] The optimal value of each pair."""
        return read_only(_core.pair_values(self.mdp.kernel, self.gamma, self._checked_values()))

    @cached_property
    def optimal(self) -> Flags:
        """[n_pairs] Whether each pair ties for the best of its state."""
        return read_only(_core.best_pairs(self.mdp.kernel, self.q))

    @cached_property
    def policy(self) -> Ints:
        """[n_states] An optimal action; among ties, the one with the fewest steps to a goal."""
        return read_only(_core.shortest_policy(self.mdp.kernel, self.optimal, self._steps))

    @cached_property
    def blurred(self) -> Flags:
        """[n_states] Where the best ending is so far that floats no longer tell going there from wandering for ever."""
        mdp, gamma = self.mdp, self.gamma
        far = (self._steps > 0) & (gamma ** (self._steps % mdp.n_states) < 1e-3)
        if not (gamma > 0 and far.any() and mdp.reward.any()):
            return np.zeros(mdp.n_states, np.bool_)
        values = self.values[mdp.pair_state]
        flat = np.abs(values * (1 - gamma) - mdp.expected_reward) <= 10 * TIE * np.abs(values) + 1e-290
        return far & states_with(mdp, flat & self.optimal)

    @cached_property
    def _steps(self) -> Ints:
        """The fewest optimal moves to a goal, or to a state whose optimal move pays.

        Where there is neither, it is n_states plus the fewest moves to any relief from the cost of wandering.
        """
        steps = self._steps_to(self.mdp.goal, 0)
        if np.any(lost := steps < 0) and (cost := _core.worst_best_reward(self.mdp.kernel)) < 0:
            relief = self._steps_to(self.mdp.terminal, cost * (1 - TIE))
            steps = np.where(lost & (relief >= 0), relief + self.mdp.n_states, steps)
        return steps

    def _steps_to(self, ends: Flags, reward: float) -> Ints:
        """The fewest optimal moves to one of `ends`, or to a state whose optimal move pays more than `reward`."""
        mdp = self.mdp
        paying = states_with(mdp, self.optimal & (mdp.expected_reward > reward)) & ~mdp.terminal
        return mdp.steps_to(ends | paying, self.optimal)

    def _checked_values(self) -> Floats:
        if np.shape(self.values) != (self.mdp.n_states,):
            raise InputError(f"values must have the shape ({self.mdp.n_states},)")
        return np.ascontiguousarray(self.values, np.float64)


def solve(mdp: MDP, gamma: float | None = None, *, tolerance: float = 0.0, max_work: float = math.inf) -> Solution:
    """Solve `mdp`, with its own discount unless `gamma` is given.

    Values are accurate relative to their own size, however small, unless `tolerance` allows them an absolute error.
    After looking at `max_work` outcomes it raises `LimitError`. To evaluate a policy, solve `mdp.under(policy)`.
    """
    check_mdp(mdp)
    gamma = mdp.gamma if gamma is None else checks.real("gamma", gamma, 0, 1)
    if gamma < 1:
        values = np.full(mdp.n_states, _core.worst_best_reward(mdp.kernel) / (1 - gamma))
    else:
        values = _undiscounted_floor(mdp)
    values[mdp.terminal] = 0
    slack, max_work = checks.real("tolerance", tolerance) * (1 - gamma), checks.real("max_work", max_work, 0, math.inf)
    if not _core.iterate_values(mdp.kernel, gamma, values, slack, max_work):
        raise _too_much_work(mdp, max_work)
    return Solution(mdp, gamma, read_only(values))


def optimum(mdp: MDP, max_work: float = math.inf) -> Solution:
    """`solve(mdp)`, worked out once for as long as `mdp` lives: every score and every tolerance needs it again."""
    known = _solved(mdp)
    if "values" not in known:
        # A budget that has already failed is not spent again.
        if max_work <= known.get("too_little", -1):
            raise _too_much_work(mdp, max_work)
        try:
            solved = solve(mdp, max_work=max_work)
        except LimitError:
            known["too_little"] = max_work
            raise
        known.update(values=solved.values, blurred=solved.blurred)
    solution = Solution(mdp, mdp.gamma, known["values"])
    vars(solution)["blurred"] = known["blurred"]
    return solution


@once_per_model
def _solved(mdp: MDP) -> dict[str, Any]:
    return {}


def optimum_within(mdp: MDP, moves: int) -> float:
    """The best expected return from the start in at most `moves` moves."""
    return start_value(mdp, _core.values_within(mdp.kernel, mdp.gamma, checks.whole("moves", moves)))


def start_value(mdp: MDP, values: Floats) -> float:
    starts = np.flatnonzero(mdp.start > 0)
    return float(np.sum(mdp.start[starts] * values[starts]))


def _too_much_work(mdp: MDP, max_work: float) -> LimitError:
    return LimitError(f"solving {mdp.name} takes more than the max_work of {max_work:.3g} steps")


def _undiscounted_floor(mdp: MDP) -> Floats:
    """A lower bound on the values at gamma 1. Refuses models whose return may be infinite."""
    rewards, acting = mdp.expected_reward, ~mdp.terminal[mdp.pair_state]
    can_end = np.bincount(owners(mdp.first_outcome), mdp.terminal[mdp.next_state], mdp.n_pairs) > 0
    repeatable = acting & ~can_end
    if np.any(repeatable & (rewards > 0)) and np.any(endless := _endless(mdp, repeatable) & (rewards > 0)):
        state = mdp.pair_state[endless.argmax()]
        raise InputError(f"state {state} can be paid again and again without end, so gamma must be below 1")
    if not np.any(acting & (rewards < 0)):
        return np.zeros(mdp.n_states)
    resting = mdp.terminal | states_with(mdp, _endless(mdp, repeatable & (rewards == 0)))
    if np.any(trapped := mdp.steps_to(resting) < 0):
        raise InputError(f"state {trapped.argmax()} loses reward without end, so gamma must be below 1")
    return np.where(resting, 0, 1e15 * rewards.min())


def _endless(mdp: MDP, pairs: Flags) -> Flags:
    """Those of `pairs` that a policy using only `pairs` can repeat for ever (the end components)."""
    from scipy.sparse import coo_array, csgraph

    pair = owners(mdp.first_outcome)
    state = mdp.pair_state[pair]
    while True:
        live = pairs[pair]
        edges = coo_array((np.ones(live.sum()), (state[live], mdp.next_state[live])), shape=(mdp.n_states,) * 2)
        _, component = csgraph.connected_components(edges.tocsr(), connection="strong")
        leaving = live & (component[state] != component[mdp.next_state])
        if not leaving.any():
            return pairs
        pairs = pairs.copy()
        pairs[pair[leaving]] = False
