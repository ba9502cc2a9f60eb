"""What an action means in each state when an agent sees only clusters."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from gridabs import _core, checks
from gridabs.abstraction.partition import Grouping, as_abstraction
from gridabs.abstraction.quotient import Quotient, quotient
from gridabs.errors import InputError
from gridabs.mdp import MDP, Flags, Ints, offsets, owners


@dataclass(frozen=True, eq=False)
class Translation:
    """State `s` offers the entries `first[s]:first[s + 1]`. With every action in every state, it is a dense table.

    `mdp.with_pairs(first, action, played)` is the ground model as the agent experiences it.
    """

    first: Ints  # [n_states + 1]
    action: Ints  # the action that the agent chooses, rising within a state
    played: Ints  # the ground pair that is played for it


def translate(mdp: MDP, abstraction: Grouping) -> Translation:
    """Where all of a cluster's members have the same signatures, an action means what it does from the lowest of them.

    In any other cluster actions pass through unchanged, so that no grouping hides a move.
    """
    merged = quotient(mdp, abstraction)
    alike = np.bincount(merged.state_of, ~merged.has_all | mdp.terminal) == 0
    translation = _follow_leaders(merged, alike)
    if merged.conflict is None:
        return translation
    # Under an inexact grouping, moves with one signature need not be worth the same, so each must stay playable.
    move = quotient(mdp, None).pair_of
    hidden = (move >= 0) & ~np.isin(move, move[translation.played], kind="table")
    alike[merged.state_of[owners(mdp.first_pair)[hidden]]] = False
    return _follow_leaders(merged, alike)


def ground_policy(mdp: MDP, abstraction: Grouping, actions: npt.ArrayLike) -> Ints:
    """[n_states] The ground action that the wrapper plays for `actions` [n_clusters]; -1 where it has no such one."""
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


def _follow_leaders(merged: Quotient, alike: Flags) -> Translation:
    mdp, block = merged.ground, merged.state_of
    first_member, members = _core.group_by(block, len(alike))
    leader = np.where(alike[block], members[first_member[block]], np.arange(mdp.n_states, dtype=np.int32))
    first = offsets(np.diff(mdp.first_pair)[leader])
    return Translation(first, *_core.translate_pairs(mdp.kernel, merged.pair_of, leader, first))
