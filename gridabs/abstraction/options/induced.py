"""How options and state abstractions induce each other."""

from collections.abc import Iterable

import numpy as np

from gridabs import _core
from gridabs._util.arrays import Ints, owners
from gridabs.abstraction.options.option import Option, check_option_count, initiation_mask, option_list
from gridabs.abstraction.options.policies import option_policies
from gridabs.abstraction.partition import Abstraction, Grouping, as_abstraction, split_in_two
from gridabs.abstraction.refinement import by_ending
from gridabs.mdp import MDP


def induced_abstraction(mdp: MDP, options: Iterable[Option]) -> Abstraction:
    """Merge the states in which the same options can start.

    Args:
        mdp: The model.
        options: The options.

    Returns:
        The abstraction, in which terminal states form a cluster of their own.
    """
    found = by_ending(mdp)
    for option in option_list(mdp, options):
        found = split_in_two(found, initiation_mask(mdp, option))
    return found


def induced_options(mdp: MDP, abstraction: Grouping) -> list[Option]:
    """One option for each ordered pair of adjacent clusters.

    It starts in the first, wherever the second can be reached without passing through a third, plays the policy that
    best gets there, and stops on leaving those states. A cluster's goals count as a cluster apart, and so do its
    other terminal states.

    Args:
        mdp: The model.
        abstraction: An `Abstraction` or lists of states.

    Returns:
        The options, named as in "0 to 2".

    Examples:
        >>> induced_options(gridabs.load(["S..G"]), [[0, 1], [2], [3]])
        [<Option 0 to 1>, <Option 1 to 0>, <Option 1 to 2>]
    """
    labels = as_abstraction(mdp, abstraction).labels
    found = option_policies(mdp, abstraction)
    check_option_count(mdp, len(found.target))
    first_member, members = _core.group_by(found.block, len(found.first_option) - 1)
    names = _block_names(mdp, labels, members[first_member[:-1]])
    options = []
    for index, block in enumerate(owners(found.first_option)):
        states = members[first_member[block] : first_member[block + 1]]
        pairs = found.pair[found.first_row[states] + index - found.first_option[block]]
        can_start = pairs >= 0
        policy = np.full(mdp.n_states, -1, np.int32)
        policy[states[can_start]] = mdp.action[pairs[can_start]]
        options.append(Option(states[can_start], policy, name=f"{names[block]} to {names[found.target[index]]}"))
    return options


def _block_names(mdp: MDP, labels: Ints, lowest: Ints) -> list[str]:
    """Each block's cluster, from its `lowest` member; with its kind of ending, if that cluster has other blocks."""
    n_blocks = np.bincount(labels[lowest])
    names = []
    for state in lowest:
        cluster = labels[state]
        if n_blocks[cluster] == 1 or not mdp.terminal[state]:
            names.append(str(cluster))
        elif mdp.goal[state]:
            names.append(f"{cluster} (goal)")
        else:
            names.append(f"{cluster} (end)")
    return names
