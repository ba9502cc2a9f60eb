"""The weighted quotient of Li, Walsh and Littman (2006): ground actions, averaged over each cluster."""

from typing import Any

import numpy as np

from gridabs import _core
from gridabs.abstraction.partition import Grouping, as_abstraction
from gridabs.abstraction.quotient import merged_states
from gridabs.mdp import MDP, Floats, Ints


def weighted_quotient(mdp: MDP, grouping: Grouping) -> MDP:
    """The MDP whose states are the clusters, with rewards and transitions averaged over their members."""
    labels = as_abstraction(mdp, grouping).labels
    return MDP(n_actions=mdp.n_actions, **averaged_tables(mdp, labels), **merged_states(mdp, labels))


def averaged_tables(mdp: MDP, labels: Ints, weights: Floats | None = None) -> dict[str, Any]:
    """The pair and outcome arrays, as stored, averaged by `weights` [n_states] over the members that have an action."""
    keys = labels[mdp.pair_state] * np.int64(mdp.n_actions) + mdp.action
    source = keys.argsort(kind="stable").astype(np.int32)
    keys = keys[source]
    first_source = np.concatenate(([True], keys[1:] != keys[:-1], [True] * bool(len(keys)))).nonzero()[0]
    cluster, action = np.divmod(keys[first_source[:-1]], mdp.n_actions)
    weight = None if weights is None else weights[mdp.pair_state[source]]
    return {
        "first_pair": cluster.searchsorted(np.arange(labels.max() + 2)).astype(np.int32),
        "action": action.astype(np.int32),
        **_core.blend(mdp.kernel, first_source.astype(np.int32), source, weight, labels),
    }
