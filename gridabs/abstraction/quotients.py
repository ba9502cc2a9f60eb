"""The quotient that planners search: a cluster's actions are the distinct signatures of its members."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict
from weakref import WeakValueDictionary

import numpy as np

from gridabs import _core
from gridabs._util.arrays import Flags, Floats, Ints, owners
from gridabs.abstraction.partition import Abstraction, Grouping, as_abstraction, split_in_two
from gridabs.mdp import MDP, outcomes_of


@dataclass(frozen=True, eq=False)
class Quotient:
    """How a ground model maps onto the abstract one. A cluster's terminal members form a state of their own.

    Attributes:
        ground: The ground model.
        abstraction: The grouping.
        state_of: [ground states] The abstract state.
        pair_of: [ground pairs] The abstract pair; -1 in terminal states.
        lacking: [ground states] The first pair of its abstract state that it does not have; -1 if it has all.
        first_pair: [abstract states + 1] The offsets of the abstract pairs.
        example: [abstract pairs] The first ground pair with that signature.
    """

    ground: MDP
    abstraction: Abstraction
    state_of: Ints
    pair_of: Ints
    lacking: Ints
    first_pair: Ints
    example: Ints

    @cached_property
    def mdp(self) -> MDP:
        """The abstract model."""
        action = np.arange(len(self.example), dtype=np.int32) - self.first_pair[owners(self.first_pair)]
        return MDP(
            n_actions=int(action.max(initial=0)) + 1,
            first_pair=self.first_pair,
            action=action,
            **outcomes_of(self.ground, self.example, self.state_of),
            **merged_states(self.ground, self.state_of),
        )


# By the ids of the model and the grouping, both of which a quotient keeps alive. Whoever holds one shares it with all.
_in_use: WeakValueDictionary[tuple[int, int], Quotient] = WeakValueDictionary()


def quotient(mdp: MDP, abstraction: Grouping) -> Quotient:
    """The quotient of a model under any grouping, exact or not.

    Args:
        mdp: The ground model.
        abstraction: An `Abstraction`, lists of states, or None to keep every state apart.

    Returns:
        The mapping, whose `mdp` is the abstract model.

    Examples:
        >>> mdp = gridabs.load(["S.", ".G"])
        >>> quotient(mdp, [[0], [1, 2], [3]]).mdp.n_states
        3
    """
    abstraction = as_abstraction(mdp, abstraction)
    merged = _in_use.get((id(mdp), id(abstraction)))
    if merged is None:
        blocks = split_in_two(abstraction, mdp.terminal)
        first_pair, example, pair_of, lacking = _core.abstract_pairs(mdp.kernel, blocks.labels, len(blocks))
        merged = Quotient(mdp, abstraction, blocks.labels, pair_of, lacking, first_pair, example)
        _in_use[id(mdp), id(abstraction)] = merged
    return merged


class StateFields(TypedDict):
    """The fields of an `MDP` that do not describe its pairs or outcomes."""

    terminal: Flags
    goal: Flags
    start: Floats
    gamma: float
    name: str


def merged_states(mdp: MDP, labels: Ints) -> StateFields:
    """The fields of `mdp` that describe states, after merging them by `labels` [n_states]."""
    terminal = np.bincount(labels, ~mdp.terminal) == 0
    return StateFields(
        terminal=terminal,
        goal=terminal & (np.bincount(labels, mdp.goal) > 0),
        start=np.bincount(labels, mdp.start).astype(np.float64, copy=False),
        gamma=mdp.gamma,
        name=f"quotient of {mdp.name}",
    )
