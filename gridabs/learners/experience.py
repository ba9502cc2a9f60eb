"""A model as an agent meets it behind `AbstractionWrapper`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gridabs._util import checks
from gridabs._util.arrays import Ints, owners
from gridabs.abstraction import Abstraction, Grouping, Translation, as_abstraction
from gridabs.abstraction.translation import translate, untranslated
from gridabs.abstraction.weighted import abstract_pairs
from gridabs.errors import UnsupportedModelError
from gridabs.mdp import MDP


@dataclass(frozen=True, eq=False)
class Experience:
    """A *slot* is a cluster and an action that some member offers. A learner keeps a value for each.

    Attributes:
        mdp: The ground model.
        abstraction: The grouping; None for the bare environment.
        labels: [n_states] What the agent is shown.
        translation: The entries that each state offers.
        slot: [n_entries] The slot of each.
        first_slot: [n_clusters + 1] Cluster `c` has the slots `first_slot[c]:first_slot[c + 1]`.
        slot_action: [n_slots] The action of each.
        max_steps: The moves after which an episode is cut off.
    """

    mdp: MDP
    abstraction: Abstraction | None
    labels: Ints
    translation: Translation
    slot: Ints
    first_slot: Ints
    slot_action: Ints
    max_steps: int

    @cached_property
    def translated(self) -> MDP:
        """The ground model with a pair for each entry."""
        return self.mdp.with_pairs(self.translation.first, self.translation.action, self.translation.played)

    @cached_property
    def row(self) -> Ints | None:
        """[n_states] Each state's first slot, if all states have all actions; otherwise None."""
        is_complete = len(self.slot) == self.mdp.n_states * self.mdp.n_actions
        return self.first_slot[self.labels] if is_complete else None


def experience_of(mdp: MDP, grouping: Grouping, max_steps: int, translated: bool = True) -> Experience:
    """The `Experience` of `mdp` under a grouping, with or without the translation of actions."""
    if mdp.start[~mdp.terminal].sum() < 1e-3:
        raise UnsupportedModelError(f"{mdp.name} starts in a terminal state, so there is nothing to learn")
    shown = as_abstraction(mdp, grouping)
    is_translated = checks.instance("translate", translated, bool) and grouping is not None
    translation = translate(mdp, shown) if is_translated else untranslated(mdp)
    slots = abstract_pairs(mdp, shown.labels, owners(translation.first), translation.action)
    slot = np.empty(len(translation.action), np.int32)
    slot[slots.order] = owners(slots.first_row)
    abstraction = None if grouping is None else shown
    return Experience(mdp, abstraction, shown.labels, translation, slot, slots.first_pair, slots.action, max_steps)
