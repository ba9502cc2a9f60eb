"""The states of a world that have been found so far."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from gridabs import _core
from gridabs._util.arrays import Flags, Ints, Numbers
from gridabs.sources.exploration.assembly import Moves
from gridabs.sources.worlds.stepping import Stepped

VectorKey: TypeAlias = Callable[[list[Numbers], Flags, Flags], Numbers]
"""From the fields of outcomes, which of them end, and which are possible, to 64 bits for each."""


class StateTable:
    """Numbers states by a 64-bit hash, so two of a million that differ collide with a chance of about 1e-7."""

    def __init__(self, starts: list[Ints], key: VectorKey | None) -> None:
        self._key = key
        self._is_vector = [array.ndim == 2 for array in starts]
        vectors = [array.reshape(len(array), -1) for array in starts]
        rng = np.random.default_rng(0)
        self._factors = [rng.integers(2**63, size=vector.shape[1]) * 2 + 1 for vector in vectors]
        self._numbering = _core.Numbering()
        self._vectors = [np.empty((0, vector.shape[1]), np.int32) for vector in vectors]
        self.ended = np.empty(0, np.bool_)
        self.count = 0
        self.starts, first = self._numbering.number_all(
            self._hashes(vectors, np.zeros(len(vectors[0]), np.bool_), np.asarray(True))
        )
        self._store(np.arange(len(first)), [vector[first] for vector in vectors], np.zeros(len(first), np.bool_))

    def fields(self, states: Numbers) -> list[Numbers]:
        """The fields of `states`, each [n] or [n, length]."""
        pairs = zip(self._vectors, self._is_vector, strict=True)
        return [vector[states] if is_vector else vector[states, 0] for vector, is_vector in pairs]

    def moves(self, states: Numbers, stepped: list[Stepped]) -> Moves:
        """The moves of `states`. Any next state that is new gets a number."""
        widths = [one.probability.shape[1] for one in stepped]
        first_column = np.cumsum([0, *widths])
        chances = np.hstack([one.probability for one in stepped])
        possible = chances != 0
        hashes = np.hstack([self._hashes(one.fields, one.ends, one.probability != 0) for one in stepped])
        known = self.count
        targets, first = self._numbering.number_all(hashes[possible])

        row, column = np.divmod(np.flatnonzero(possible)[first], chances.shape[1])
        action = first_column.searchsorted(column, "right") - 1
        for own in np.unique(action):
            new = np.flatnonzero(action == own)
            one = stepped[own]
            at = row[new], column[new] - first_column[own]
            vectors = [np.broadcast_to(vector, (*one.ends.shape, vector.shape[-1]))[at] for vector in one.fields]
            self._store(known + new, vectors, one.ends[at])

        counts = np.add.reduceat(possible, first_column[:-1], axis=1, dtype=np.int32)
        place, actions = counts.nonzero()
        rewards = np.hstack([one.reward for one in stepped])[possible]
        pairs = states[place].astype(np.int32), actions.astype(np.int32), counts[place, actions]
        return Moves(*pairs, targets, chances[possible], rewards)

    def _hashes(self, vectors: list[Numbers], ends: Flags, possible: Flags) -> Numbers:
        if self._key is not None:
            return self._key(vectors, ends, possible)
        parts = [vector.astype(np.int64) @ factors for vector, factors in zip(vectors, self._factors, strict=True)]
        hashes = sum(parts[1:], parts[0])
        return np.where(ends, ~hashes, hashes)

    def _store(self, numbers: Numbers, vectors: list[Numbers], ends: Flags) -> None:
        self.count = max(self.count, int(numbers.max()) + 1)
        if self.count > len(self.ended):
            self.ended = np.pad(self.ended, (0, self.count))
            self._vectors = [np.pad(vector, ((0, self.count), (0, 0))) for vector in self._vectors]
        self.ended[numbers] = ends
        for stored, vector in zip(self._vectors, vectors, strict=True):
            stored[numbers] = vector
