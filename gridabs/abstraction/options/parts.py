"""Clusters that options can be chained through, although walls may cut them apart."""

import numpy as np

from gridabs._util.arrays import distinct, owners
from gridabs.abstraction.options.policies import blocks_of
from gridabs.abstraction.partition import Abstraction, Grouping
from gridabs.abstraction.refinement import refine
from gridabs.mdp import MDP


def split_by_exits(mdp: MDP, abstraction: Grouping) -> Abstraction:
    """`abstraction`, split as little as lets all members of a cluster reach the same other clusters without leaving it.

    Otherwise the option to a cluster may always enter it on the side of a wall from which nothing leads on.
    """
    from scipy.sparse import coo_array, csgraph

    block = blocks_of(mdp, abstraction).labels
    origin = mdp.pair_state[owners(mdp.first_outcome)]
    landing = mdp.next_state[~mdp.terminal[origin]]
    origin = origin[~mdp.terminal[origin]]
    inside = block[origin] == block[landing]
    moves = coo_array((np.ones(inside.sum()), (origin[inside], landing[inside])), shape=(mdp.n_states,) * 2)
    n_parts, part = csgraph.connected_components(moves.tocsr(), connection="strong")

    # A model of the connected parts, with an action for each part that can be entered, and one to stay.
    borders = np.append(part[origin].astype(np.int64) * n_parts + part[landing], np.arange(n_parts) * (n_parts + 1))
    source, target = np.divmod(distinct(borders), n_parts)
    action = np.arange(len(source)) - np.searchsorted(source, source)
    parts = MDP.from_outcomes(source, action, target, np.ones(len(source)), np.zeros(len(source)))
    block_of_part = np.empty(n_parts, np.int32)
    block_of_part[part] = block
    return Abstraction(refine(parts, Abstraction(block_of_part), "onto").labels[part])
