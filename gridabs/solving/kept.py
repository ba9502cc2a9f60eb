"""Value kept: 1 for an optimal policy, and 0 for one that is no better than what needs no knowledge."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gridabs._util.arrays import Flags, Floats
from gridabs.errors import InputError, UnsupportedModelError
from gridabs.mdp import MDP, once_per_model, states_with
from gridabs.solving.horizon import move_limit
from gridabs.solving.regret import policy_values, regret
from gridabs.solving.values import TIE, blurred_states, optimum, solve, start_value

MAX_FIXED_ACTIONS = 16  # up to which always taking one action counts as needing no knowledge
ROUNDING = 10 * TIE  # a share this near to 0 or 1 is that


class Scale(NamedTuple):
    """What values from the start are held against.

    Attributes:
        best: The optimum.
        room: What the best policy that needs no knowledge loses; 0 if that is optimal.
    """

    best: float
    room: float

    def kept(self, loss: float) -> float:
        """The value kept by a policy that earns `loss` less than the optimum."""
        if not self.room:
            return float(loss <= TIE * abs(self.best))
        share = 1 - loss / self.room
        if share > 1 - ROUNDING:
            return 1.0
        return share if share > ROUNDING else 0.0


def judged_horizon(mdp: MDP) -> int | None:
    """The moves within which an undiscounted model with no goal is judged; None for any other."""
    return move_limit(mdp) if mdp.gamma == 1 and not mdp.goal.any() else None


@once_per_model
def scale_of(mdp: MDP) -> Scale:
    """The `Scale` of a model."""
    if (horizon := judged_horizon(mdp)) is not None:
        return scale_within(mdp, horizon)
    best = optimum(mdp).start_value
    if blurred_states(mdp)[mdp.start > 0].any():
        raise UnsupportedModelError(f"the goal of {mdp.name} is too far for values to show it; raise gamma")
    room = math.inf
    for played in _without_knowledge(mdp):
        room = min(room, regret(mdp, played, small=TIE * abs(best), large=room))
    if room == math.inf:
        raise UnsupportedModelError(f"no policy without knowledge has a finite value in {mdp.name}; lower gamma")
    return Scale(best, room if room > TIE * abs(best) else 0.0)


def scale_within(mdp: MDP, moves: int) -> Scale:
    """The `Scale` of episodes that end after that many `moves`."""
    best = solve(mdp, horizon=moves).start_value
    room = best - max(start_value(mdp, policy_values(mdp, played, moves)) for played in _without_knowledge(mdp))
    return Scale(best, room if room > TIE * abs(best) else 0.0)


def scale_of_returns(mdp: MDP, max_steps: int) -> Scale | None:
    """What the returns of episodes of at most `max_steps` moves are held against; None if nothing can be."""
    try:
        # Where moves cost, an episode that is cut off would look better than the optimum.
        scale = scale_within(mdp, max_steps) if mdp.reward_bounds[0] < 0 else scale_of(mdp)
    except InputError:
        return None
    return scale if scale.room else None


def value_kept(mdp: MDP, played: Flags) -> float:
    """The value kept by the policy that draws uniformly among the pairs that are `played` [n_pairs]."""
    scale = scale_of(mdp)
    if (horizon := judged_horizon(mdp)) is not None:
        return scale.kept(scale.best - start_value(mdp, policy_values(mdp, played, horizon)))
    small = TIE * (scale.room or abs(scale.best))
    return scale.kept(regret(mdp, played, small=small, large=scale.room or small))


def keeps(mdp: MDP, played: Flags, share: float) -> bool:
    """Whether `value_kept` is at least `share`, which is far quicker to tell."""
    scale = scale_of(mdp)
    if judged_horizon(mdp) is not None or not scale.room or not 0 < share < 1:
        return value_kept(mdp, played) >= share
    allowed = (1 - share) * scale.room
    return regret(mdp, played, small=allowed, large=allowed) <= allowed


def values_kept(mdp: MDP, played: Flags) -> Floats:
    """[n_states] `value_kept` with each state as the start; NaN in terminal states, and in those that have no scale."""
    scale_of(mdp)
    best, room = _scales(mdp)
    loss = best - policy_values(mdp, played, judged_horizon(mdp))
    tie = TIE * np.abs(best)
    usable = np.isfinite(room) & ~mdp.terminal
    has_room = usable & (room > tie)
    kept = (loss <= tie).astype(np.float64)
    kept[has_room] = np.maximum(kept[has_room], 1 - loss[has_room] / room[has_room])
    return np.where(usable, kept, np.nan)


def mean_value_kept(mdp: MDP, played: Flags) -> float:
    """The mean of `values_kept`."""
    kept = values_kept(mdp, played)
    return 1.0 if np.isnan(kept).all() else float(np.nanmean(kept))


@once_per_model
def _scales(mdp: MDP) -> tuple[Floats, Floats]:
    """The two parts of the `Scale` of each state, [n_states] each. Where there is none, the room is infinite."""
    horizon = judged_horizon(mdp)
    best = optimum(mdp).values if horizon is None else solve(mdp, horizon=horizon).values
    room = np.full(mdp.n_states, np.inf)
    for played in _without_knowledge(mdp):
        room = np.minimum(room, best - policy_values(mdp, played, horizon))
    if horizon is None:
        room[blurred_states(mdp)] = np.inf
    return best, room


def or_any(mdp: MDP, played: Flags) -> Flags:
    """[n_pairs] `played`, and all pairs of the states that have none of them."""
    return np.asarray(played | ~states_with(mdp, played)[mdp.pair_state])


def _without_knowledge(mdp: MDP) -> Iterator[Flags]:
    """The pairs that each policy plays: the uniform one, and those that always take one action."""
    yield np.ones(mdp.n_pairs, np.bool_)
    for action in range(mdp.n_actions if mdp.n_actions <= MAX_FIXED_ACTIONS else 0):
        yield or_any(mdp, mdp.action == action)
