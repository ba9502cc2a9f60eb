"""The weighted quotient of Li, Walsh and Littman (2006): ground actions, averaged over each cluster."""

from typing import Any

import numpy as np
import numpy.typing as npt

from gridabs import _core, checks
from gridabs.abstraction.partition import Grouping, as_abstraction
from gridabs.abstraction.quotient import merged_states
from gridabs.abstraction.translation import translate
from gridabs.errors import InputError
from gridabs.mdp import MDP, Floats, Ints, offsets, owners


def weighted_quotient(
    mdp: MDP, abstraction: Grouping, weights: npt.ArrayLike | None = None, *, translated: bool = False
) -> MDP:
    """The MDP whose states are the clusters, with rewards and transitions averaged over their members.

    `weights` [n_states], uniform by default, are normalised over the members that have an action. A terminal member
    has every action, and stays where it is, unpaid. With `translated`, actions mean what they do in the wrapper.
    """
    abstraction = as_abstraction(mdp, abstraction)
    labels, size = abstraction.labels, len(abstraction)
    shares = _shares(mdp, labels, weights)
    state, action, played = mdp.pair_state, mdp.action, np.arange(mdp.n_pairs, dtype=np.int32)
    if translated:
        translation = translate(mdp, abstraction)
        state, action, played = owners(translation.first), translation.action, translation.played
    moving = np.where(mdp.terminal, 0, shares)
    used = moving[state] > 0
    state, action, played = state[used], action[used], played[used]

    order, first, pairs = _abstract_pairs(mdp, labels, state, action)
    weight = moving[state[order]]
    outcomes = _core.blend(mdp.kernel, first, played[order], weight, labels)
    cluster = owners(pairs["first_pair"])
    resting = np.bincount(labels, shares - moving).astype(np.float64)[cluster]
    if resting.any():
        outcomes = _with_loops(outcomes, cluster, np.add.reduceat(weight, first[:-1]), resting)
    states = merged_states(mdp, labels) | {"terminal": np.bincount(labels, moving, size) == 0}
    return MDP(n_actions=mdp.n_actions, action_names=mdp.action_names, **pairs, **outcomes, **states)


def averaged_tables(mdp: MDP, labels: Ints) -> dict[str, Any]:
    """The pair and outcome arrays, as stored, averaged uniformly over the members that have an action."""
    source, first, pairs = _abstract_pairs(mdp, labels, mdp.pair_state, mdp.action)
    return pairs | _core.blend(mdp.kernel, first, source, None, labels)


def _abstract_pairs(mdp: MDP, labels: Ints, state: Ints, action: Ints) -> tuple[Ints, Ints, dict[str, Any]]:
    """The rows' order by cluster and action, where each run of it starts, and the runs as an MDP's pair arrays."""
    cluster, size = labels[state], int(labels.max()) + 1
    order = _core.group_by(action, mdp.n_actions)[1]
    order = order[_core.group_by(cluster[order], size)[1]]
    keys = (cluster.astype(np.int64) * mdp.n_actions + action)[order]
    first = np.concatenate(([True], keys[1:] != keys[:-1], np.ones(min(len(keys), 1), np.bool_))).nonzero()[0]
    cluster, shared = np.divmod(keys[first[:-1]], mdp.n_actions)
    first_pair = cluster.searchsorted(np.arange(size + 1)).astype(np.int32)
    return order, first.astype(np.int32), {"first_pair": first_pair, "action": shared.astype(np.int32)}


def _shares(mdp: MDP, labels: Ints, weights: npt.ArrayLike | None) -> Floats:
    if weights is None:
        return np.ones(mdp.n_states)
    given = checks.numeric("weights", weights).astype(np.float64)
    if given.shape != (mdp.n_states,) or not np.all((given >= 0) & (given < 1e100)):
        raise InputError(f"weights must hold a finite number of at least 0 for each of the {mdp.n_states} states")
    totals = np.bincount(labels, given)[labels]
    if np.any(empty := (totals == 0) & ~mdp.terminal):
        raise InputError(f"every member of the cluster of state {empty.argmax()} has the weight 0")
    return given / np.where(totals > 0, totals, 1)


def _with_loops(outcomes: dict[str, Any], cluster: Ints, moving: Floats, resting: Floats) -> dict[str, Any]:
    """Mix each pair, at the weight `moving`, with staying in its `cluster` unpaid, at the weight `resting`."""
    first, looping, total = outcomes["first_outcome"], resting > 0, moving + resting
    ends = first[1:][looping]
    chances = outcomes["probability"] * (moving / total)[owners(first)]
    return {
        "first_outcome": offsets(np.diff(first) + looping),
        "next_state": np.insert(outcomes["next_state"], ends, cluster[looping]),
        "probability": np.insert(chances, ends, (resting / total)[looping]),
        "reward": np.insert(outcomes["reward"], ends, 0),
    }
