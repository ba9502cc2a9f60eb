"""Which models can be solved at gamma 1, and which policies can be evaluated there."""

import numpy as np

from gridabs import _core
from gridabs._util.arrays import Flags, Ints, owners
from gridabs.errors import InputError
from gridabs.mdp import MDP, states_with


def cost_free_states(mdp: MDP) -> Flags:
    """[n_states] Where all further losses can be avoided. It refuses models whose return may be infinite."""
    rewards = mdp.expected_reward
    acting = ~mdp.terminal[mdp.pair_state]
    if mdp.kernel.step_rewards[1] > 0:
        paying = _end_components(mdp, acting) & (rewards > 0)
        if paying.any():
            state = mdp.pair_state[paying.argmax()]
            raise InputError(f"state {state} can be paid again and again without end, so gamma must be below 1")
    cost_free = _losses_end(mdp)
    trapped = trapped_states(mdp, cost_free)
    if trapped.any():
        raise InputError(f"state {trapped.argmax()} loses reward without end, so gamma must be below 1")
    return cost_free


def trapped_states(mdp: MDP, cost_free: Flags | None = None) -> Flags:
    """[n_states] Those from which no way leads to a `cost_free` one."""
    if cost_free is None:
        cost_free = _losses_end(mdp)
    return ~cost_free if cost_free.all() else mdp.steps_to(cost_free) < 0


def _losses_end(mdp: MDP) -> Flags:
    acting = ~mdp.terminal[mdp.pair_state]
    if not np.any(acting & (mdp.expected_reward < 0)):
        return np.ones(mdp.n_states, np.bool_)
    return mdp.terminal | states_with(mdp, _end_components(mdp, acting & (mdp.expected_reward == 0)))


def ending_policy(mdp: MDP, policy: Ints, earlier: Ints | None, may_stop: Flags) -> Ints:
    """[n_states] `policy`, changed in the states from which it never ends.

    A policy is a pair for each state, or -1 to stop. Those states go back to an `earlier` policy that does end. If
    there is none, they stop where they `may_stop`, and otherwise head for a state that ends.
    """
    if mdp.kernel.most_pairs == 1 and np.array_equal(may_stop, mdp.terminal):
        return policy  # `cost_free_states` has found that this chain ends
    played = np.zeros(mdp.n_pairs, np.bool_)
    played[policy[policy >= 0]] = True
    endless = mdp.steps_to(policy < 0, played) < 0
    if not endless.any():
        return policy
    if earlier is not None:
        return np.where(endless, earlier, policy)
    steps = mdp.steps_to(~endless | may_stop)
    heading = _core.shortest_policy(mdp.kernel, np.ones(mdp.n_pairs, np.bool_), steps)
    pairs = np.flatnonzero((steps > 0)[mdp.pair_state] & (mdp.action == heading[mdp.pair_state]))
    result = np.where(endless, -1, policy).astype(np.int32)
    result[mdp.pair_state[pairs]] = pairs
    return result


def _end_components(mdp: MDP, pairs: Flags) -> Flags:
    """[n_pairs] Those of `pairs` that a policy using only `pairs` can repeat for ever."""
    if not pairs.any():
        return pairs
    pair = owners(mdp.first_outcome)
    while True:
        pairs = _core.prune_dead_ends(mdp.kernel, pairs, mdp.pair_state, pair)
        if not pairs.any():
            return pairs
        from scipy.sparse import coo_array, csgraph

        live = pairs[pair]
        state = mdp.pair_state[pair]
        edges = coo_array((np.ones(live.sum()), (state[live], mdp.next_state[live])), shape=(mdp.n_states,) * 2)
        _, component = csgraph.connected_components(edges.tocsr(), connection="strong")
        leaving = live & (component[state] != component[mdp.next_state])
        if not leaving.any():
            return pairs
        pairs[pair[leaving]] = False
