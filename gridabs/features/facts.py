"""The facts of many states, as one bit a state and fact."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import overload

import numpy as np

from gridabs._util.arrays import Bytes, Ints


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


def count_unmet(facts: Sequence[Sequence[str]], wanted: Iterable[str]) -> Ints:
    """[n_states] How many of `wanted` are false in each state."""
    wanted = set(wanted)
    if not isinstance(facts, Facts):
        return np.array([len(wanted.difference(true)) for true in facts], np.int32)
    unmet = np.full(len(facts), len(wanted.difference(facts.always)), np.int32)
    for index, name in enumerate(facts.names):
        if name in wanted:
            byte, bit = divmod(index, 8)
            unmet -= (facts.bits[:, byte] >> bit) & 1
    return unmet
