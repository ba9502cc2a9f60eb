"""How many moves an episode gets, and the best that can be earned in them."""

import contextlib
import math
from dataclasses import dataclass

import numpy as np

from gridabs import _core
from gridabs._util import checks
from gridabs.errors import InputError
from gridabs.mdp import MDP, once_per_model, states_with
from gridabs.solving.values import MAX_WORK, blurred_states, optimum, solve

NEARLY_ALL = 0.999
MAX_CHECK = 3e8  # outcomes times moves: the most that is spent on checking a move limit


def time_limit(n_states: int) -> int:
    """The steps after which an environment truncates unless told otherwise."""
    return max(100, 10 * n_states)


def optimum_within(mdp: MDP, moves: int) -> float:
    """The best expected return from the start in at most `moves` moves."""
    return solve(mdp, horizon=moves).start_value


@once_per_model
def move_limit(mdp: MDP) -> int:
    """The default limit of an episode: enough moves for the best play to earn nearly all of its return.

    The estimate is twice the way to a goal or a payment, plus the moves after which rewards shrink to a thousandth.
    Where that is quick to check, it is doubled until it does suffice.

    Args:
        mdp: The model.

    Returns:
        The number of moves.
    """
    targets = mdp.goal if mdp.goal.any() else states_with(mdp, mdp.expected_reward > 0)
    way = float(mdp.steps_to(targets)[mdp.start > 0].max(initial=0))
    if mdp.deterministic and mdp.cost is not None:  # the cheapest way may be far longer than the shortest
        way = max(way, float(_core.costs_to_goal(mdp.kernel, mdp.cost, mdp.pair_state)[1][mdp.start > 0].max()))
    if not mdp.deterministic:  # by the least chance that any move has of its likeliest outcome
        way /= np.maximum.reduceat(mdp.probability, mdp.first_outcome[:-1]).min()
    limit = min(math.ceil(2 * way + _effective_horizon(mdp)), 2**31 - 1)
    with contextlib.suppress(InputError):  # an optimum that is endless, or slow to find
        while _is_checkable(mdp, limit):
            best = optimum(mdp, MAX_CHECK).start_value
            slack = (1 - NEARLY_ALL) * abs(best) + 1e-9 * max(-mdp.reward_bounds[0], 0)
            if abs(best - optimum_within(mdp, limit)) <= slack:
                break
            limit *= 2
    return limit


def checked_limit(mdp: MDP, max_steps: int | None) -> int:
    """`max_steps`, checked; by default the model's move limit."""
    return move_limit(mdp) if max_steps is None else checks.whole("max_steps", max_steps)


@dataclass(frozen=True)
class Optimum:
    """What returns are measured against."""

    value: float | None  # V*(start) where returns are shares of it, else the best return within the move limit
    shares: bool

    @classmethod
    def of(cls, mdp: MDP, max_steps: int) -> "Optimum":
        """Shares make sense only if no reward is negative and the optimum is positive."""
        with contextlib.suppress(InputError):  # then only the optimum within the limit can be had
            if mdp.reward_bounds[0] >= 0 and (value := optimum(mdp, MAX_WORK).start_value) > 0:
                return cls(value, shares=True)
        return cls(optimum_within(mdp, max_steps), shares=False)

    def caveats(self, mdp: MDP, max_steps: int) -> list[str]:
        """Whatever would make returns misleading beside this optimum."""
        if self.shares and self.value and _is_checkable(mdp, max_steps):
            attainable = optimum_within(mdp, max_steps) / self.value
            if attainable < 0.99:
                return [f"Within the move limit, even the best play earns only {attainable:.3f} of the optimum."]
        with contextlib.suppress(InputError):
            if blurred_states(mdp, MAX_WORK)[mdp.start > 0].any():
                return ["The goal is too far for returns to show whether it is reached; read the share solved."]
        return []

    def share(self, value: float) -> float | None:
        """`value` as a share of this optimum; None where shares make no sense."""
        return value / self.value if self.shares and self.value else None


def _effective_horizon(mdp: MDP) -> float:
    """The moves after which the discount leaves a thousandth."""
    if mdp.gamma == 1:
        return time_limit(mdp.n_states)
    return math.log(1e-3) / math.log(max(mdp.gamma, 1e-3))


def _is_checkable(mdp: MDP, moves: int) -> bool:
    return moves * (len(mdp.next_state) + 20) <= MAX_CHECK
