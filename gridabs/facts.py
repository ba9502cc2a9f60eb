"""The facts of many states, as one bit a state and fact."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt


class Facts(Sequence[tuple[str, ...]]):
    """`facts[state]` names what is true there. `bits` is [n_states, bytes], with the lowest bit first."""

    def __init__(self, names: Sequence[str], bits: npt.NDArray[np.uint8], always: Sequence[str] = ()) -> None:
        self.names, self.bits, self.always = tuple(names), bits, tuple(always)

    def __len__(self) -> int:
        return len(self.bits)

    def __getitem__(self, state: Any) -> Any:
        if isinstance(state, slice):
            return Facts(self.names, self.bits[state], self.always)
        true = np.unpackbits(self.bits[state], bitorder="little").nonzero()[0]
        return (*(self.names[index] for index in true), *self.always)


def count_unmet(facts: Sequence[Sequence[str]], wanted: Iterable[str]) -> npt.NDArray[np.int32]:
    """[n_states] How many of `wanted` are false in each state."""
    wanted = set(wanted)
    if not isinstance(facts, Facts):
        return np.array([len(wanted.difference(true)) for true in facts], np.int32)
    unmet = np.full(len(facts), len(wanted.difference(facts.always)), np.int32)
    for index, name in enumerate(facts.names):
        if name in wanted:
            unmet -= facts.bits[:, index // 8] >> index % 8 & 1
    return unmet
