"""Where a grouping merges states that behave differently. Scores, feedback and pictures all ask here."""

import numpy as np

from gridabs._util import checks
from gridabs._util.arrays import Flags, Ints
from gridabs.abstraction.partition import Grouping
from gridabs.abstraction.quotients import Quotient, quotient
from gridabs.abstraction.refinement import refine
from gridabs.mdp import MDP


def is_exact(mdp: MDP, abstraction: Grouping) -> bool:
    """Whether the members of each cluster of `abstraction` behave alike in `mdp`.

    Returns:
        True if it has no conflicts.
    """
    return not len(find_conflicts(quotient(mdp, abstraction)))


def find_conflicts(merged: Quotient) -> Ints:
    """Couples of merged states that behave differently. A grouping is exact if it has none.

    First comes one for each cluster that mixes terminal states with others, made of the lowest of each kind. Then
    comes one for each state that lacks a signature of its cluster, with the lowest member that has it.

    Args:
        merged: The grouping's quotient.

    Returns:
        [n_conflicts, 2] The two states of each, the lower one first.

    Examples:
        >>> mdp = gridabs.load(["S.", ".G"])
        >>> find_conflicts(quotient(mdp, [[0, 1], [2], [3]])).tolist()
        [[0, 1], [0, 1]]
    """
    checks.instance("merged", merged, Quotient)
    lacking = np.flatnonzero(merged.lacking >= 0).astype(np.int32)
    if not len(lacking):
        return _in_ending(merged)
    having = merged.ground.pair_state[merged.example[merged.lacking[lacking]]]
    in_signatures = np.stack([np.minimum(lacking, having), np.maximum(lacking, having)], axis=1)
    return np.concatenate([_in_ending(merged), in_signatures])


def wrongly_merged(mdp: MDP, abstraction: Grouping) -> Flags:
    """The states whose cluster holds states that the exact abstraction keeps apart.

    Args:
        mdp: The model.
        abstraction: An `Abstraction` or lists of states.

    Returns:
        [n_states] A mask. It is empty if the grouping is itself exact, as a coarser one under `onto` is.
    """
    merged = quotient(mdp, abstraction)
    if not len(find_conflicts(merged)):
        return np.zeros(mdp.n_states, np.bool_)
    labels = merged.abstraction.labels
    exact = refine(mdp).labels
    differs = exact != exact[merged.abstraction.representatives[labels]]
    return (np.bincount(labels, differs) > 0)[labels]


def _in_ending(merged: Quotient) -> Ints:
    """[n, 2] For each cluster that mixes the two kinds, its lowest member and its lowest of the other kind."""
    abstraction = merged.abstraction
    if len(merged.first_pair) - 1 == len(abstraction):  # no cluster had terminal members to set apart
        return np.empty((0, 2), np.int32)
    terminal = merged.ground.terminal
    lowest = abstraction.representatives
    others = np.flatnonzero(terminal != terminal[lowest[abstraction.labels]]).astype(np.int32)
    mixed, first_other = np.unique(abstraction.labels[others], return_index=True)
    return np.stack([lowest[mixed], others[first_other]], axis=1)
