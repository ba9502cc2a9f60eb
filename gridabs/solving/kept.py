"""The scale of value kept: 0 for what needs no knowledge, and 1 for the optimum."""

import math
from dataclasses import dataclass

import numpy as np

from gridabs import _core
from gridabs._util.arrays import Flags, Floats, offsets
from gridabs.errors import InputError, LimitError, UnsupportedModelError
from gridabs.mdp import MDP, once_per_model, states_with
from gridabs.solving.horizon import move_limit
from gridabs.solving.values import TIE, blurred_states, optimum, solve

MAX_FIXED_ACTIONS = 16  # up to which always taking one action counts as needing no knowledge


@dataclass(frozen=True)
class Scale:
    """What values from the start are held against.

    Attributes:
        best: The optimum.
        baseline: The best of the uniform policy and of those that always take one action.
        horizon: The moves within which an undiscounted model with no goal is judged; otherwise None.
    """

    best: float
    baseline: float
    horizon: int | None

    def kept(self, value: float) -> float:
        """The share of the way from the baseline to the optimum that `value` has come, and at least 0."""
        if self.best - value <= TIE * abs(self.best):
            return 1.0
        if self.best - self.baseline <= TIE * abs(self.best):
            return 0.0
        return max(0.0, (value - self.baseline) / (self.best - self.baseline))


@once_per_model
def scale_of(mdp: MDP) -> Scale:
    """The `Scale` of a model."""
    horizon = move_limit(mdp) if mdp.gamma == 1 and not mdp.goal.any() else None
    best = (optimum(mdp) if horizon is None else solve(mdp, horizon=horizon)).start_value
    if horizon is None and blurred_states(mdp)[mdp.start > 0].any():
        raise UnsupportedModelError(f"the goal of {mdp.name} is too far for values to show it; raise gamma")
    policies = [np.ones(mdp.n_pairs)]
    for action in range(mdp.n_actions if mdp.n_actions <= MAX_FIXED_ACTIONS else 0):
        taken = mdp.action == action
        policies.append(np.where(taken | ~states_with(mdp, taken)[mdp.pair_state], 1.0, 0.0))
    baseline = max(policy_value(mdp, policy, horizon) for policy in policies)
    if baseline == -math.inf:
        raise UnsupportedModelError(f"no policy without knowledge has a finite value in {mdp.name}; lower gamma")
    return Scale(best, baseline, horizon)


def policy_value(mdp: MDP, weights: Floats, horizon: int | None) -> float:
    """The value from the start of the policy with `weights` [n_pairs]; minus infinity if it can lose without end."""
    chain = _reached_chain(mdp, weights)
    try:
        return solve(chain, horizon=horizon).start_value
    except (InputError, LimitError):
        return -math.inf


def value_kept(mdp: MDP, played: Flags) -> float:
    """The value kept by the policy that draws uniformly among the pairs that are `played` [n_pairs]."""
    scale = scale_of(mdp)
    return scale.kept(policy_value(mdp, played.astype(np.float64), scale.horizon))


def _reached_chain(mdp: MDP, weights: Floats) -> MDP:
    """`mdp.under(weights)` without the states that it never reaches, which would cost time and might lose for ever."""
    states, pairs = _core.reached_from_start(mdp.kernel, weights)
    number = np.zeros(mdp.n_states, np.int32)
    number[states] = np.arange(len(states))
    counts = np.bincount(number[mdp.pair_state[pairs]], minlength=len(states))
    acting = counts > 0
    return MDP(
        n_actions=1,
        first_pair=offsets(acting),
        action=np.zeros(acting.sum(), np.int32),
        terminal=~acting,
        goal=mdp.goal[states],
        start=mdp.start[states],
        gamma=mdp.gamma,
        **_core.blend(mdp.kernel, offsets(counts[acting]), pairs, weights[pairs], number),
    )
