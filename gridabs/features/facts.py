"""The facts of many states, as one bit a state and fact."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import overload

import numpy as np

from gridabs._util.arrays import Bytes, Flags, Ints


class Facts(Sequence[tuple[str, ...]]):
    """`facts[state]` names what is true there.

    Args:
        names: The facts that can change.
        bits: [n_states, bytes] One bit for each of `names`, the lowest bit first.
        always: The facts that hold in every state.
    """

    def __init__(self, names: Sequence[str], bits: Bytes, always: Sequence[str] = ()) -> None:
        self.names = tuple(names)
        self.bits = bits
        self.always = tuple(always)

    def __len__(self) -> int:
        return len(self.bits)

    @overload
    def __getitem__(self, state: int) -> tuple[str, ...]: ...

    @overload
    def __getitem__(self, state: slice) -> Facts: ...

    def __getitem__(self, state: int | slice) -> tuple[str, ...] | Facts:
        if isinstance(state, slice):
            return Facts(self.names, self.bits[state], self.always)
        true = np.unpackbits(self.bits[state], bitorder="little").nonzero()[0]
        return (*(self.names[index] for index in true), *self.always)


def fact_names(facts: Sequence[Sequence[str]]) -> Sequence[str]:
    """The facts that may tell states apart."""
    if isinstance(facts, Facts):
        return facts.names
    return sorted({fact for true in facts for fact in true})


def holds(facts: Sequence[Sequence[str]], fact: str) -> Flags:
    """[n_states] Where `fact` is true."""
    if not isinstance(facts, Facts):
        return np.array([fact in true for true in facts], np.bool_)
    if fact not in facts.names:
        return np.full(len(facts), fact in facts.always)
    byte, bit = divmod(facts.names.index(fact), 8)
    return np.asarray(facts.bits[:, byte] & (1 << bit) > 0)


def count_unmet(facts: Sequence[Sequence[str]], wanted: Iterable[str]) -> Ints:
    """[n_states] How many of `wanted` are false in each state."""
    unmet = np.zeros(len(facts), np.int32)
    for fact in set(wanted):
        unmet[~holds(facts, fact)] += 1
    return unmet
