"""What a grouping is worth as a heuristic, a use in which even a wrong one cannot spoil a plan."""

from weakref import WeakKeyDictionary

import numpy as np

from gridabs.abstraction import Abstraction, Grouping, as_abstraction
from gridabs.mdp import MDP
from gridabs.planners import AStar

_uninformed: WeakKeyDictionary[MDP, int] = WeakKeyDictionary()


def states_saved(mdp: MDP, grouping: Grouping) -> int:
    """How many fewer states A* expands from the likeliest start with the grouping as its heuristic than with none."""
    abstraction = as_abstraction(mdp, grouping)
    if mdp not in _uninformed:  # one cluster tells nothing, and breaks ties as any other grouping does
        _uninformed[mdp] = AStar().search(mdp, Abstraction(np.zeros(mdp.n_states, np.int32))).expanded
    return _uninformed[mdp] - AStar().search(mdp, abstraction).expanded
