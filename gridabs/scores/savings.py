"""What a grouping is worth as a heuristic, a use in which even a wrong one cannot spoil a plan."""

import numpy as np

from gridabs.abstraction import Abstraction, Grouping, as_abstraction
from gridabs.mdp import MDP, once_per_model
from gridabs.planners.best_first import AStar


def states_saved(mdp: MDP, abstraction: Grouping) -> int:
    """How much work a grouping spares A* as its heuristic.

    Args:
        mdp: A deterministic model with a goal.
        abstraction: An `Abstraction` or lists of states.

    Returns:
        How many fewer states A* expands from the likeliest start than with a single cluster.
    """
    return _uninformed(mdp) - AStar().search(mdp, as_abstraction(mdp, abstraction)).expanded


@once_per_model
def _uninformed(mdp: MDP) -> int:
    """A single cluster tells nothing, and breaks ties as any other grouping does."""
    return AStar().search(mdp, Abstraction(np.zeros(mdp.n_states, np.int32))).expanded
