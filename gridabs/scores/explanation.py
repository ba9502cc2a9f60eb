"""A check of a grouping that says what is wrong with it, in terms of the states' features."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from gridabs._util.tables import number
from gridabs._util.text import share_text
from gridabs.abstraction import Abstraction, Grouping, Quotient, costly_merges, find_conflicts, quotient, refine
from gridabs.errors import InputError
from gridabs.mdp import MDP
from gridabs.scores.scoring import score
from gridabs.wording import move_text, state_text


class Counterexample(NamedTuple):
    """Two merged states that behave differently.

    Attributes:
        state: It has the `action`.
        other: No action of it does the like.
        action: None if they differ in that one is terminal.
    """

    state: int
    other: int
    action: int | None


@dataclass(frozen=True, repr=False)
class Check:
    """What `check` returns. It prints as its `text`.

    Attributes:
        map: The model's name.
        states: How many it has.
        clusters: Those of the grouping.
        coarsest: Those of the exact abstraction.
        counterexample: None if the grouping is exact; and otherwise, where it can be told, the costliest wrong merge.
        value_loss: What the grouping loses from the start; None if that is out of reach.
        value_kept: The same as a share.
        mergeable: For an exact grouping, two states that it could still merge, if there are any.
        text: All that in sentences.
    """

    map: str
    states: int
    clusters: int
    coarsest: int
    counterexample: Counterexample | None
    value_loss: float | None
    value_kept: float | None
    mergeable: tuple[int, int] | None
    text: str

    @property
    def is_exact(self) -> bool:
        """Whether all merged states behave alike."""
        return self.counterexample is None

    def to_dict(self) -> dict[str, Any]:
        """The attributes as JSON-able data."""
        found = self.counterexample and self.counterexample._asdict()
        return asdict(self) | {"is_exact": self.is_exact, "counterexample": found}

    def __repr__(self) -> str:
        return self.text


def check(mdp: MDP, abstraction: Grouping) -> Check:
    """Check a grouping in every state, and say why it is wrong, or what more it could merge.

    Args:
        mdp: The model.
        abstraction: An `Abstraction` or lists of states.

    Returns:
        The verdict, with its evidence.

    Examples:
        >>> mdp = gridabs.load(["S.", ".G"])
        >>> check(mdp, gridabs.abstract(mdp, "rule:row, column"))
        It is exact. It could still merge (row 1, column 0) and (row 0, column 1).
    """
    merged = quotient(mdp, abstraction)
    grouping = merged.abstraction
    coarsest = refine(mdp)
    sizes = mdp.name, mdp.n_states, len(grouping), len(coarsest)
    wrong = _counterexample(merged)
    if wrong is None:
        couple = _mergeable(grouping, coarsest)
        text = "It is exact, and merges all that the exact abstraction does."
        if couple is not None:
            text = f"It is exact. It could still merge {' and '.join(state_text(mdp, state) for state in couple)}."
        return Check(*sizes, None, 0.0, 1.0, couple, text)

    measures = score(mdp, grouping, measures=["value_loss", "value_kept"])
    text = f"It is not exact. It merges {state_text(mdp, wrong.state)} and {state_text(mdp, wrong.other)}, but "
    if wrong.action is None:
        text += "the episode ends in only one of them."
    else:
        text += f"in the first, {move_text(mdp, wrong.state, wrong.action)}. No action of the second does the like"
        has_it = wrong.action in mdp.actions(wrong.other)
        text += f"; there, {move_text(mdp, wrong.other, wrong.action)}." if has_it else "."
    if measures.value_kept == 1:
        text += " From the start, planning with it loses no value all the same."
    elif measures.value_kept is not None:
        lost = "" if measures.value_loss is None else f"loses {number(measures.value_loss)} from the start, and "
        text += f" Planning with it {lost}keeps {share_text(measures.value_kept)} of the value."
    return Check(*sizes, wrong, measures.value_loss, measures.value_kept, None, text)


def _counterexample(merged: Quotient) -> Counterexample | None:
    mdp = merged.ground
    conflicts = find_conflicts(merged)
    if not len(conflicts):
        return None
    with suppress(InputError):  # then values cannot say which merge costs most
        for merge in costly_merges(mdp, merged.abstraction):
            return Counterexample(merge.other, merge.state, merge.action)
    lacking = np.flatnonzero(merged.lacking >= 0)
    if not len(lacking):
        return Counterexample(int(conflicts[0, 0]), int(conflicts[0, 1]), None)
    pair = merged.example[merged.lacking[lacking[0]]]
    return Counterexample(int(mdp.pair_state[pair]), int(lacking[0]), int(mdp.action[pair]))


def _mergeable(grouping: Abstraction, coarsest: Abstraction) -> tuple[int, int] | None:
    lowest = coarsest.representatives[coarsest.labels]
    apart = np.flatnonzero(grouping.labels != grouping.labels[lowest])
    return (int(lowest[apart[0]]), int(apart[0])) if len(apart) else None
