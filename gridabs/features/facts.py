"""The facts of many states, kept as the values of a few variables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, overload

import numpy as np

from gridabs._util.arrays import Flags, Ints, Words


class Field(NamedTuple):
    """Where a variable lies in a state's words."""

    word: int
    shift: int
    mask: int


class Facts(Sequence[tuple[str, ...]]):
    """`facts[state]` names what is true there.

    Args:
        variables: For each, the fact that each of its values stands for, or None.
        states: [n_states, words]
        always: The facts that hold in every state.
    """

    def __init__(self, variables: Mapping[Field, Sequence[str | None]], states: Words, always: Sequence[str]) -> None:
        self.variables = variables
        self.states = states
        self.always = tuple(always)
        self.places = {
            fact: (field, value) for field, facts in variables.items() for value, fact in enumerate(facts) if fact
        }

    def __len__(self) -> int:
        return len(self.states)

    @overload
    def __getitem__(self, state: int) -> tuple[str, ...]: ...

    @overload
    def __getitem__(self, state: slice) -> Facts: ...

    def __getitem__(self, state: int | slice) -> tuple[str, ...] | Facts:
        if isinstance(state, slice):
            return Facts(self.variables, self.states[state], self.always)
        row = self.states[state].tolist()
        true = (facts[row[word] >> shift & mask] for (word, shift, mask), facts in self.variables.items())
        return (*sorted(filter(None, true)), *self.always)

    def values(self, field: Field) -> Ints:
        """[n_states] Those of one variable."""
        return (self.states[:, field.word] >> np.uint64(field.shift) & np.uint64(field.mask)).astype(np.int32)


def fact_names(facts: Sequence[Sequence[str]]) -> Sequence[str]:
    """The facts that may tell states apart."""
    if isinstance(facts, Facts):
        return sorted(facts.places)
    return sorted({fact for true in facts for fact in true})


def holds(facts: Sequence[Sequence[str]], fact: str) -> Flags:
    """[n_states] Where `fact` is true."""
    if not isinstance(facts, Facts):
        return np.array([fact in true for true in facts], np.bool_)
    if fact not in facts.places:
        return np.full(len(facts), fact in facts.always)
    field, value = facts.places[fact]
    return np.asarray(facts.values(field) == value)


def count_unmet(facts: Sequence[Sequence[str]], wanted: Iterable[str]) -> Ints:
    """[n_states] How many of `wanted` are false in each state."""
    unmet = np.zeros(len(facts), np.int32)
    for fact in set(wanted):
        unmet[~holds(facts, fact)] += 1
    return unmet
