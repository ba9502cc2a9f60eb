"""The quotient that planners search: a cluster's actions are the distinct signatures of its members."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gridabs import _core
from gridabs.abstraction.partition import Abstraction, Grouping, as_abstraction, split_terminals
from gridabs.mdp import MDP, Flags, Ints, outcomes_of, owners


@dataclass(frozen=True, eq=False)
class Quotient:
    """How a ground model maps onto the abstract one. A cluster's terminal members form a state of their own."""

    ground: MDP
    abstraction: Abstraction
    state_of: Ints  # [ground states] the abstract state
    pair_of: Ints  # [ground pairs] the abstract pair; -1 in terminal states
    has_all: Flags  # [ground states] whether it has every action of its abstract state
    first_pair: Ints  # [abstract states + 1]
    example: Ints  # [abstract pairs] the first ground pair with that signature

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

    @cached_property
    def conflict(self) -> tuple[int, int] | None:
        """Two merged states that behave differently, or None if the abstraction is exact."""
        labels, terminal = self.abstraction.labels, self.ground.terminal
        if len(self.first_pair) - 1 > len(self.abstraction):
            mixed = np.argmax((np.bincount(labels, terminal) > 0) & (np.bincount(labels, ~terminal) > 0))
            found = [np.argmax((labels == mixed) & side) for side in (terminal, ~terminal)]
        elif self.has_all.all():
            return None
        else:
            state = self.has_all.argmin()
            own = self.pair_of[self.ground.first_pair[state] : self.ground.first_pair[state + 1]]
            offered = np.arange(self.first_pair[self.state_of[state]], self.first_pair[self.state_of[state] + 1])
            found = [state, self.ground.pair_state[self.example[offered[~np.isin(offered, own)][0]]]]
        return int(min(found)), int(max(found))


def quotient(mdp: MDP, abstraction: Grouping) -> Quotient:
    """The quotient of `mdp` under any grouping, exact or not."""
    abstraction = as_abstraction(mdp, abstraction)
    blocks = split_terminals(mdp, abstraction)
    first_pair, example, pair_of, has_all = _core.abstract_pairs(mdp.kernel, blocks.labels, len(blocks))
    return Quotient(mdp, abstraction, blocks.labels, pair_of, has_all, first_pair, example)


def merged_states(mdp: MDP, labels: Ints) -> dict[str, Any]:
    """The fields of an MDP that describe states, after merging them by `labels`."""
    terminal = np.bincount(labels, ~mdp.terminal) == 0
    return {
        "terminal": terminal,
        "goal": terminal & (np.bincount(labels, mdp.goal) > 0),
        "start": np.bincount(labels, mdp.start),
        "gamma": mdp.gamma,
        "name": f"quotient of {mdp.name}",
    }
