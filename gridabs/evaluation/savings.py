"""What a grouping is worth as a heuristic, a use in which even a wrong one cannot spoil a plan."""

from gridabs.abstraction import Grouping, as_abstraction
from gridabs.mdp import MDP
from gridabs.planners import AStar


def states_saved(mdp: MDP, grouping: Grouping) -> int:
    """How many fewer states A* expands from the likeliest start with the grouping as its heuristic than with none."""
    return AStar("blind").search(mdp).expanded - AStar().search(mdp, as_abstraction(mdp, grouping)).expanded
