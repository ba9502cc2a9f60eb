"""What an action means in each state when an agent sees only clusters."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Flags, Ints, Longs, offsets, owners
from gridabs.abstraction.conflicts import find_conflicts
from gridabs.abstraction.partition import Grouping, as_abstraction
from gridabs.abstraction.quotients import Quotient, quotient
from gridabs.errors import InputError
from gridabs.mdp import MDP
from gridabs.solving.values import MAX_WORK, blurred_states, optimum


@dataclass(frozen=True, eq=False)
class Translation:
    """The actions that each state offers, and the ground pair that is played for each.

    `mdp.with_pairs(first, action, played)` is the ground model as the agent experiences it.

    Attributes:
        first: [n_states + 1] State `s` offers the entries `first[s]:first[s + 1]`.
        action: [n_entries] The action that the agent chooses, rising within a state.
        played: [n_entries] The ground pair that is played for it.
    """

    first: Ints
    action: Ints
    played: Ints


def translate(mdp: MDP, abstraction: Grouping) -> Translation:
    """What `AbstractionWrapper` plays for each action.

    Where all of a cluster's members have the same signatures, an action means what it does from the lowest of them.
    In any other cluster actions pass through unchanged, as they do where translating an inexact grouping would hide
    a move, or take away an optimal action that members share.

    Args:
        mdp: The ground model.
        abstraction: An `Abstraction` or lists of states.

    Returns:
        The translation.
    """
    merged = quotient(mdp, abstraction)
    alike = np.bincount(merged.state_of, (merged.lacking >= 0) | mdp.terminal) == 0
    translation = _follow_leaders(merged, alike)
    if not len(find_conflicts(merged)):
        return translation
    # Under an inexact grouping, moves with one signature need not be worth the same, so each must stay playable.
    move = quotient(mdp, None).pair_of
    hidden = (move >= 0) & ~np.isin(move, move[translation.played], kind="table")
    alike[merged.state_of[mdp.pair_state[hidden]]] = False
    alike[_spoilt_clusters(merged, _follow_leaders(merged, alike), move)] = False
    return _follow_leaders(merged, alike)


def untranslated(mdp: MDP) -> Translation:
    """The translation under which every action of `mdp` keeps its meaning."""
    return Translation(mdp.first_pair, mdp.action, np.arange(mdp.n_pairs, dtype=np.int32))


def ground_policy(mdp: MDP, abstraction: Grouping, actions: npt.ArrayLike) -> Ints:
    """Undo the translation of a policy that was learnt through `AbstractionWrapper`.

    Args:
        mdp: The ground model.
        abstraction: The wrapper's grouping.
        actions: [n_clusters] The action chosen in each cluster.

    Returns:
        [n_states] The ground action that the wrapper plays; -1 where it offers no such action.
    """
    abstraction = as_abstraction(mdp, abstraction)
    chosen = checks.numeric("actions", actions, integers=True)
    if chosen.shape != (len(abstraction),):
        raise InputError(f"actions must hold one action for each of {len(abstraction):,} clusters, not {chosen.shape}")
    translation = translate(mdp, abstraction)
    state = owners(translation.first)
    taken = translation.action == chosen[abstraction.labels[state]]
    policy = np.full(mdp.n_states, -1, np.int32)
    policy[state[taken]] = mdp.action[translation.played[taken]]
    return policy


def _spoilt_clusters(merged: Quotient, translation: Translation, move: Ints) -> Longs:
    """The abstract states in which one action is optimal for several members, but not once it is translated.

    That does no harm if another action is then optimal for all. `move` [n_pairs] is equal for pairs that do the same.
    """
    mdp = merged.ground
    state = owners(translation.first)
    if np.array_equal(move[translation.played], move) and np.array_equal(translation.action, mdp.action):
        return np.empty(0, np.int64)
    entry_key = state.astype(np.int64) * mdp.n_actions + translation.action
    pair_key = mdp.pair_state.astype(np.int64) * mdp.n_actions + mdp.action
    entry = entry_key.searchsorted(pair_key).clip(max=len(entry_key) - 1)
    is_offered = entry_key[entry] == pair_key
    played = translation.played[entry]

    optimal, is_sharp = _optimal_pairs(mdp)
    kept = is_offered & ((move[played] == move) | (optimal[played] & is_sharp))
    cluster, sharers = _count_by_cluster(merged, mdp.pair_state[optimal], mdp.action[optimal])
    spoilt: Longs = cluster[(sharers > 1) & ~kept[optimal]]
    if not is_sharp:
        return spoilt
    good = optimal[translation.played]
    cluster, served = _count_by_cluster(merged, state[good], translation.action[good])
    return np.setdiff1d(spoilt, cluster[served == np.bincount(merged.state_of)[cluster]])


def _optimal_pairs(mdp: MDP) -> tuple[Flags, bool]:
    """[n_pairs] The pairs that may be optimal, and whether any of a state's will do in place of another.

    It will not where going round in circles ties with getting on.
    """
    try:
        optimal = optimum(mdp, MAX_WORK).optimal
    except InputError:
        return np.ones(mdp.n_pairs, np.bool_), False
    return optimal, mdp.gamma <= 0.9999 and not blurred_states(mdp, MAX_WORK).any()


def _count_by_cluster(merged: Quotient, state: Ints, action: Ints) -> tuple[Longs, Longs]:
    """For each row of a state and an action: its abstract state, and how many rows have that and the action."""
    cluster = merged.state_of[state].astype(np.int64)
    group, _ = _core.renumber_any(cluster * merged.ground.n_actions + action)
    return cluster, np.bincount(group)[group]


def _follow_leaders(merged: Quotient, alike: Flags) -> Translation:
    """In the abstract states that are `alike`, the lowest member leads. Elsewhere each state leads itself."""
    mdp = merged.ground
    block = merged.state_of
    first_member, members = _core.group_by(block, len(alike))
    leader = np.where(alike[block], members[first_member[block]], np.arange(mdp.n_states, dtype=np.int32))
    first = offsets(np.diff(mdp.first_pair)[leader])
    return Translation(first, *_core.translate_pairs(mdp.kernel, merged.pair_of, leader, first))
