"""Optimal values and policies."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Flags, Floats, Ints, read_only
from gridabs.errors import InputError, LimitError
from gridabs.mdp import MDP, check_mdp, once_per_model, states_with
from gridabs.solving.iteration import optimal_values, too_much_work

TIE = 1e-9  # values this close, relative to their size, are equal
MAX_WORK = 5e9  # some seconds: what scores and tables spend on one model before they leave a figure out


@dataclass(frozen=True, eq=False)
class Solution:
    """The optimal values of an MDP, and what follows from them.

    Attributes:
        mdp: The model that was solved.
        gamma: The discount at which it was solved.
        values: [n_states] Each state's optimal value.
        horizon: The moves that are left, or None for no limit. `q` and `policy` are for the first of them.
        later_values: [n_states] Under a horizon, the optimal values after that move.
    """

    mdp: MDP
    gamma: float
    values: Floats
    horizon: int | None = None
    later_values: Floats | None = None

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
        mdp = self.mdp
        moves = self._steps % mdp.n_states
        far = (self._steps > 0) & (self.gamma**moves < 1e-3)
        if not (self.horizon is None and self.gamma > 0 and far.any() and mdp.reward.any()):
            return np.zeros(mdp.n_states, np.bool_)
        values = self.values[mdp.pair_state]
        gain_over_wandering = np.abs(values * (1 - self.gamma) - mdp.expected_reward)
        flat = gain_over_wandering <= 10 * TIE * np.abs(values) + 1e-290
        return far & states_with(mdp, flat & self.optimal)

    @cached_property
    def _steps(self) -> Ints:
        """[n_states] The fewest optimal moves to a goal, or to a state whose optimal move pays.

        Where there is neither, it is n_states plus the fewest moves to any relief from the cost of wandering, which
        ranks those states after all others.
        """
        steps = self._steps_to(self.mdp.goal, 0)
        lost = steps < 0
        if not lost.any():
            return steps
        cost = _core.worst_best_reward(self.mdp.kernel)
        if cost == 0:
            return steps
        relief = self._steps_to(self.mdp.terminal, cost * (1 - TIE))
        return np.where(lost & (relief >= 0), relief + self.mdp.n_states, steps)

    def _steps_to(self, ends: Flags, reward: float) -> Ints:
        """The fewest optimal moves to one of `ends`, or to a state whose optimal move pays more than `reward`."""
        mdp = self.mdp
        paying = states_with(mdp, self.optimal & (mdp.expected_reward > reward)) & ~mdp.terminal
        return mdp.steps_to(ends | paying, self.optimal)

    def _checked_values(self) -> Floats:
        values = self.values if self.later_values is None else self.later_values
        if np.shape(values) != (self.mdp.n_states,):
            raise InputError(f"values must have the shape ({self.mdp.n_states},)")
        return np.ascontiguousarray(values, np.float64)


def solve(
    mdp: MDP,
    gamma: float | None = None,
    *,
    horizon: int | None = None,
    tolerance: float = 0.0,
    max_work: float = math.inf,
) -> Solution:
    """Find the optimal values of a model. To evaluate a policy, solve `mdp.under(policy)`.

    Args:
        mdp: The model.
        gamma: The discount; by default the model's own.
        horizon: The most moves of an episode; by default there is no limit. With one, any model takes gamma 1.
        tolerance: The absolute error allowed. At 0, values are accurate relative to their own size, however small.
        max_work: The transitions that may be visited before a `LimitError`.

    Returns:
        The values [n_states], from which the policy and the action values follow.

    Examples:
        >>> solution = gridabs.solve(gridabs.load(["S.G"]), gamma=0.5)
        >>> solution.values.tolist(), solution.start_value
        ([0.5, 1.0, 0.0], 0.5)
    """
    check_mdp(mdp)
    gamma = mdp.gamma if gamma is None else checks.real("gamma", gamma, 0, 1)
    slack = checks.real("tolerance", tolerance) * (1 - gamma)
    max_work = checks.real("max_work", max_work, 0, math.inf)
    if mdp.terminal_reward is not None and gamma != mdp.gamma:
        mdp = replace(mdp, gamma=gamma)  # which discounts those rewards anew
    if horizon is None:
        return Solution(mdp, gamma, read_only(optimal_values(mdp, gamma, slack, max_work)))
    horizon = checks.whole("horizon", horizon)
    if horizon * len(mdp.next_state) > max_work:
        raise too_much_work(mdp, max_work)
    later = _core.values_within(mdp.kernel, gamma, horizon - 1, np.zeros(mdp.n_states))
    values = _core.values_within(mdp.kernel, gamma, 1, later)
    return Solution(mdp, gamma, read_only(values), horizon, read_only(later))


@dataclass
class _Memo:
    """What is kept of a model's solution. A `Solution` refers to its model, and would keep it alive."""

    values: Floats | None = None
    blurred: Flags | None = None
    failed_work: float = -1  # the largest `max_work` that has not been enough


@once_per_model
def _memo(mdp: MDP) -> _Memo:
    return _Memo()


def optimum(mdp: MDP, max_work: float = math.inf) -> Solution:
    """`solve(mdp)`, worked out once for as long as `mdp` lives: every score and every tolerance needs it again."""
    memo = _memo(mdp)
    if memo.values is None:
        if max_work <= memo.failed_work:
            raise too_much_work(mdp, max_work)
        try:
            memo.values = solve(mdp, max_work=max_work).values
        except LimitError:
            memo.failed_work = max_work
            raise
    return Solution(mdp, mdp.gamma, memo.values)


def blurred_states(mdp: MDP, max_work: float = math.inf) -> Flags:
    """[n_states] `optimum(mdp).blurred`, also worked out once."""
    memo = _memo(mdp)
    if memo.blurred is None:
        memo.blurred = optimum(mdp, max_work).blurred
    return memo.blurred


def start_value(mdp: MDP, values: Floats) -> float:
    """The mean of `values` [n_states] over the start distribution."""
    starts = np.flatnonzero(mdp.start > 0)
    return float(np.sum(mdp.start[starts] * values[starts]))
