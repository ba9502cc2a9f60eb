"""The weighted quotient of Li, Walsh and Littman (2006): ground actions, averaged over each cluster."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Floats, Ints, offsets, owners
from gridabs.abstraction.partition import Grouping, as_abstraction
from gridabs.abstraction.quotients import merged_states
from gridabs.abstraction.translation import translate
from gridabs.errors import InputError
from gridabs.mdp import MDP, Outcomes


class AbstractPairs(NamedTuple):
    """Rows of a state and an action, gathered by cluster and action."""

    order: Ints  # [n_rows] the rows, pair by pair
    first_row: Ints  # [n_pairs + 1] offsets into `order`
    first_pair: Ints  # [n_clusters + 1]
    action: Ints  # [n_pairs]


def weighted_quotient(
    mdp: MDP, abstraction: Grouping, weights: npt.ArrayLike | None = None, *, translated: bool = False
) -> MDP:
    """The MDP whose states are the clusters, with rewards and transitions averaged over their members.

    A terminal member has every action, and stays where it is, unpaid.

    Args:
        mdp: The ground model.
        abstraction: An `Abstraction` or lists of states.
        weights: [n_states] Uniform by default. They are normalised over the members that have an action.
        translated: Whether actions mean what they do in `AbstractionWrapper`.

    Returns:
        A model with one state for each cluster.
    """
    abstraction = as_abstraction(mdp, abstraction)
    labels = abstraction.labels
    shares = _shares(mdp, labels, weights)
    if translated:
        translation = translate(mdp, abstraction)
        state = owners(translation.first)
        action = translation.action
        played = translation.played
    else:
        state = mdp.pair_state
        action = mdp.action
        played = np.arange(mdp.n_pairs, dtype=np.int32)
    moving = np.where(mdp.terminal, 0, shares)
    used = moving[state] > 0

    pairs = abstract_pairs(mdp, labels, state[used], action[used])
    weight = moving[state[used][pairs.order]]
    outcomes = _core.blend(mdp.kernel, pairs.first_row, played[used][pairs.order], weight, labels)
    cluster = owners(pairs.first_pair)
    resting = np.bincount(labels, shares - moving).astype(np.float64)[cluster]
    if resting.any():
        outcomes = _with_loops(outcomes, cluster, np.add.reduceat(weight, pairs.first_row[:-1]), resting)
    states = merged_states(mdp, labels)
    states["terminal"] = np.bincount(labels, moving, len(abstraction)) == 0
    return MDP(
        n_actions=mdp.n_actions,
        action_names=mdp.action_names,
        first_pair=pairs.first_pair,
        action=pairs.action,
        **outcomes,
        **states,
    )


def averaged_tables(mdp: MDP, labels: Ints) -> _core.Tables:
    """The tables as stored, terminal states' moves included, averaged over the members that have an action."""
    pairs = abstract_pairs(mdp, labels, mdp.pair_state, mdp.action)
    outcomes = _core.blend(mdp.kernel, pairs.first_row, pairs.order, None, labels)
    return _core.Tables(pairs.first_pair, pairs.action, outcomes)


def abstract_pairs(mdp: MDP, labels: Ints, state: Ints, action: Ints) -> AbstractPairs:
    """Gather the rows of a `state` [n_rows] and an `action` [n_rows] by the state's label and the action."""
    cluster = labels[state]
    n_clusters = int(labels.max()) + 1
    _, by_action = _core.group_by(action, mdp.n_actions)
    _, by_cluster = _core.group_by(cluster[by_action], n_clusters)
    order = by_action[by_cluster]
    keys = (cluster.astype(np.int64) * mdp.n_actions + action)[order]
    first_row = np.append(np.flatnonzero(np.diff(keys, prepend=-1)), len(keys)).astype(np.int32)
    pair_cluster, pair_action = np.divmod(keys[first_row[:-1]], mdp.n_actions)
    first_pair = pair_cluster.searchsorted(np.arange(n_clusters + 1))
    return AbstractPairs(order, first_row, first_pair.astype(np.int32), pair_action.astype(np.int32))


def _shares(mdp: MDP, labels: Ints, weights: npt.ArrayLike | None) -> Floats:
    """[n_states] Each state's weight within its cluster."""
    if weights is None:
        return np.ones(mdp.n_states)
    given = checks.numeric("weights", weights).astype(np.float64)
    if given.shape != (mdp.n_states,) or not np.all((given >= 0) & (given < 1e100)):
        raise InputError(f"weights must hold a finite number of at least 0 for each of the {mdp.n_states} states")
    totals = np.bincount(labels, given)[labels]
    weightless = (totals == 0) & ~mdp.terminal
    if weightless.any():
        raise InputError(f"every member of the cluster of state {weightless.argmax()} has the weight 0")
    return given / np.where(totals > 0, totals, 1)


def _with_loops(outcomes: Outcomes, cluster: Ints, moving: Floats, resting: Floats) -> Outcomes:
    """Mix each pair, at the weight `moving`, with staying in its `cluster` unpaid, at the weight `resting`."""
    first = outcomes["first_outcome"]
    looping = resting > 0
    total = moving + resting
    ends = first[1:][looping]
    chances = outcomes["probability"] * (moving / total)[owners(first)]
    counts = np.diff(first)
    counts[looping] += 1
    return Outcomes(
        first_outcome=offsets(counts),
        next_state=np.insert(outcomes["next_state"], ends, cluster[looping]),
        probability=np.insert(chances, ends, (resting / total)[looping]),
        reward=np.insert(outcomes["reward"], ends, 0),
    )
