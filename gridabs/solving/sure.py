"""Whether a goal can be reached for certain."""

import numpy as np

from gridabs import _core
from gridabs._util.arrays import Ints
from gridabs.mdp import MDP, check_mdp


def sure_policy(mdp: MDP) -> Ints | None:
    """A policy that reaches a goal with probability 1, however long that takes.

    Args:
        mdp: The model.

    Returns:
        [n_states] An action for each state from which that can be done, and otherwise -1. None if it cannot be done
        from the start.

    Examples:
        >>> ledge = gridabs.load(["HHH", "S.G"], slip=0.1)
        >>> ledge.action_names[gridabs.solving.sure_policy(ledge)[0]]  # until it slips along the edge
        'down'
    """
    safe = ~check_mdp(mdp).terminal[mdp.pair_state]
    while True:
        steps = mdp.steps_to(mdp.goal, safe)
        if np.any(steps[mdp.start > 0] < 0):
            return None
        risky = safe & np.logical_or.reduceat(steps[mdp.next_state] < 0, mdp.first_outcome[:-1])
        if not risky.any():
            return np.where(steps > 0, _core.shortest_policy(mdp.kernel, safe, steps), np.int32(-1))
        safe &= ~risky
