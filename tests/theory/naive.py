"""Dense, slow and plain versions of what the theory modules compute."""

import itertools

import numpy as np


def tables(mdp):
    """Rewards [S, A], transitions [S, A, S] and availability [S, A]. Terminal states have no actions."""
    shape = mdp.n_states, mdp.n_actions
    rewards, moves, has = np.zeros(shape), np.zeros((*shape, mdp.n_states)), np.zeros(shape, bool)
    for state in np.flatnonzero(~mdp.terminal):
        for action in mdp.actions(state):
            has[state, action] = True
            for chance, target, reward in mdp.outcomes(state, action):
                rewards[state, action] += chance * reward
                moves[state, action, target] += chance
    return rewards, moves, has


def policy_values(mdp, policy):
    """The values of `policy`, chances [S, A]."""
    rewards, moves, _ = tables(mdp)
    chain = np.einsum("sa,sat->st", policy, moves)
    return np.linalg.solve(np.eye(mdp.n_states) - mdp.gamma * chain, (policy * rewards).sum(axis=1))


def uniform(mdp):
    has = tables(mdp)[2]
    return has / np.maximum(has.sum(axis=1, keepdims=True), 1)


def action_values(mdp, policy=None):
    """[S, A] under `policy`, or optimal; -inf for a missing action."""
    rewards, moves, has = tables(mdp)
    values = np.zeros(mdp.n_states) if policy is None else policy_values(mdp, policy)
    for _ in range(250 if policy is None else 1):
        q = np.where(has, rewards + mdp.gamma * moves @ values, -np.inf)
        values = np.where(mdp.terminal, 0, q.max(axis=1))
    return q


def refines(fine, coarse):
    return len(set(zip(fine.labels, coarse.labels, strict=True))) == len(fine)


def merged_pairs(abstraction):
    return [pair for cluster in abstraction.clusters for pair in itertools.combinations(cluster, 2)]
