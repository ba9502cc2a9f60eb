"""What an agent may assume of values before it has tried anything."""

from typing import NamedTuple

from gridabs.mdp import MDP

ENDLESS_GAMMA = 0.9  # for an undiscounted model with no goal
FREE_MOVE_GAMMA = 0.99  # for one with a goal and moves that cost nothing, or optimism would never tire of a loop
ASSUMED_MOVES = 32  # that an undiscounted episode is taken to last at worst, if the model has fewer states


class Optimism(NamedTuple):
    """Bounds on all values, which follow from those on the rewards.

    Attributes:
        gamma: The discount to learn at: the model's, unless that is 1 and would leave values unsettled.
        lowest: The least that a state is taken to be worth.
        highest: The most that one can be worth.
    """

    gamma: float
    lowest: float
    highest: float


def optimism_of(mdp: MDP) -> Optimism:
    """The `Optimism` of a model."""
    worst_step, best_step = mdp.kernel.step_rewards
    worst_end, best_end = mdp.kernel.end_rewards
    gamma = mdp.gamma
    if gamma == 1 and not mdp.goal.any():
        gamma = ENDLESS_GAMMA
    elif gamma == 1 and best_step >= 0:
        gamma = FREE_MOVE_GAMMA
    if gamma == 1:
        return Optimism(
            1.0, min(worst_step, 0) * max(ASSUMED_MOVES, mdp.n_states) + min(worst_end, 0), max(best_end, 0)
        )
    return Optimism(gamma, min(worst_step / (1 - gamma), worst_end, 0), max(best_step / (1 - gamma), best_end, 0))
