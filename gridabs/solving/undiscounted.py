"""Which models can be solved at gamma 1, and where their values start from."""

import numpy as np

from gridabs._util.arrays import Flags, Floats, owners
from gridabs.errors import InputError
from gridabs.mdp import MDP, states_with


def undiscounted_floor(mdp: MDP) -> Floats:
    """[n_states] A lower bound on the values at gamma 1. It refuses models whose return may be infinite."""
    rewards = mdp.expected_reward
    acting = ~mdp.terminal[mdp.pair_state]
    can_end = np.bincount(owners(mdp.first_outcome), mdp.terminal[mdp.next_state], mdp.n_pairs) > 0
    repeatable = acting & ~can_end
    if np.any(repeatable & (rewards > 0)):
        paying = _end_components(mdp, repeatable) & (rewards > 0)
        if paying.any():
            state = mdp.pair_state[paying.argmax()]
            raise InputError(f"state {state} can be paid again and again without end, so gamma must be below 1")
    if not np.any(acting & (rewards < 0)):
        return np.zeros(mdp.n_states)
    cost_free = mdp.terminal | states_with(mdp, _end_components(mdp, repeatable & (rewards == 0)))
    trapped = mdp.steps_to(cost_free) < 0
    if trapped.any():
        raise InputError(f"state {trapped.argmax()} loses reward without end, so gamma must be below 1")
    return np.where(cost_free, 0, 1e15 * rewards.min())


def _end_components(mdp: MDP, pairs: Flags) -> Flags:
    """[n_pairs] Those of `pairs` that a policy using only `pairs` can repeat for ever."""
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
