"""What an agent is shown of a state, or of a cluster."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from gridabs._util import checks
from gridabs._util.arrays import Ints, Longs, Numbers
from gridabs.abstraction import Abstraction
from gridabs.drawing.layout import whole_layout
from gridabs.errors import InputError, LimitError
from gridabs.mdp import MDP
from gridabs.sources.grid.cells import Cell

KINDS = ("state", "features", "one-hot", "image", "original")
MAX_BATCH_BYTES = 2**30


class Observer(ABC):
    """Turns the numbers of states or clusters into observations in `space`. Each result is new."""

    space: gym.Space[Any]

    @abstractmethod
    def one(self, number: int) -> Any:
        """The observation of one."""

    @abstractmethod
    def many(self, numbers: Longs) -> Any:
        """The observations of `numbers` [n], batched as Gymnasium's vector environments do."""

    def in_step(self, result: tuple[Any, ...]) -> Any:
        """The `result` of a vector environment's `step` or `reset`, with observations in place of numbers."""
        info = result[-1]
        if "final_obs" in info:
            for index in np.flatnonzero(info["_final_obs"]):
                info["final_obs"][index] = self.one(info["final_obs"][index])
        return self.many(result[0]), *result[1:]

    def check_batch(self, count: int) -> None:
        """Refuse a batch of `count` observations that is too large."""
        if isinstance(self.space, gym.spaces.Box) and count * self.space.low.nbytes > MAX_BATCH_BYTES:
            raise LimitError(f"{count:,} observations of the shape {self.space.shape} are past the limit of 1 GiB")


def observer_for(mdp: MDP, kind: str, abstraction: Abstraction | None = None) -> Observer | None:
    """The observer of one of the `KINDS`; None for plain numbers. A cluster looks as its lowest member does."""
    states = np.arange(mdp.n_states, dtype=np.int32) if abstraction is None else abstraction.representatives
    if checks.one_of("observation", kind, KINDS) == "state":
        return None
    if kind == "one-hot":
        return _OneHot(len(states))
    if kind == "image":
        return _Image(mdp, states)
    if kind == "features":
        matrix = mdp.features.matrix()
        low = matrix.min(axis=0)
        high = np.maximum(matrix.max(axis=0), low + 1)
        if max(-int(low.min()), int(high.max())) > 2**24:
            raise LimitError("a feature is past 2**24, where single precision no longer tells whole numbers apart")
        return _Table(gym.spaces.Box(low.astype(np.float32), high.astype(np.float32)), matrix[states])
    if mdp.observations is None:
        raise InputError(
            f"{mdp.name} has no original observations; only an explored environment whose key settles them has"
        )
    values = mdp.observations.values
    return _recorded(mdp.observations.space, [values[state] for state in states.tolist()])


class _Table(Observer):
    def __init__(self, space: gym.Space[Any], rows: Numbers | Sequence[Any]) -> None:
        self.space = space
        self._rows = np.array(rows, space.dtype)

    def one(self, number: int) -> Any:
        return self._rows[number].copy()

    def many(self, numbers: Longs) -> Numbers:
        return self._rows.take(numbers, axis=0)


class _OneHot(Observer):
    def __init__(self, size: int) -> None:
        self.space = gym.spaces.Box(0, 1, (size,), np.float32)
        self._size = size

    def one(self, number: int) -> Numbers:
        row = np.zeros(self._size, np.float32)
        row[number] = 1
        return row

    def many(self, numbers: Longs) -> Numbers:
        rows = np.zeros((len(numbers), self._size), np.float32)
        rows[np.arange(len(numbers)), numbers] = 1
        return rows


class _Image(Observer):
    """One pixel a cell, and a channel of 0 and 1 each for walls, goals, holes and the agent."""

    def __init__(self, mdp: MDP, states: Ints) -> None:
        layout = whole_layout(mdp)
        if not layout.is_map:
            raise InputError(f'an image of {mdp.name} would not tell its states apart; use observation="features"')
        planes = [layout.cells == cell for cell in (Cell.WALL, Cell.GOAL, Cell.HOLE)]
        self._background = np.stack([*planes, np.zeros_like(planes[0])], axis=-1).astype(np.uint8)
        self._rows, self._columns = layout.places[states].T.copy()
        self.space = gym.spaces.Box(0, 1, self._background.shape, np.uint8)

    def one(self, number: int) -> Numbers:
        image = self._background.copy()
        image[self._rows[number], self._columns[number], -1] = 1
        return image

    def many(self, numbers: Longs) -> Numbers:
        images = self._background[None].repeat(len(numbers), axis=0)
        images[np.arange(len(numbers)), self._rows[numbers], self._columns[numbers], -1] = 1
        return images


class _Parts(Observer):
    """Of a `Dict` or a `Tuple` space."""

    def __init__(self, space: Any, values: Sequence[Any]) -> None:
        self.space = space
        self._is_dict = isinstance(space, gym.spaces.Dict)
        names: Any = space.keys() if isinstance(space, gym.spaces.Dict) else range(len(space))
        self._parts = {name: _recorded(space[name], [value[name] for value in values]) for name in names}

    def one(self, number: int) -> Any:
        parts = {name: part.one(number) for name, part in self._parts.items()}
        return parts if self._is_dict else tuple(parts.values())

    def many(self, numbers: Longs) -> Any:
        parts = {name: part.many(numbers) for name, part in self._parts.items()}
        return parts if self._is_dict else tuple(parts.values())


class _Objects(Observer):
    """Of any other space, such as MiniGrid's missions, whose batches are tuples."""

    def __init__(self, space: gym.Space[Any], values: Sequence[Any]) -> None:
        self.space = space
        self._values = values
        self._is_one_text = all(isinstance(value, str) and value == values[0] for value in values)
        self._latest: tuple[Any, ...] = ()

    def one(self, number: int) -> Any:
        return copy.deepcopy(self._values[number])

    def many(self, numbers: Longs) -> tuple[Any, ...]:
        if not self._is_one_text or len(self._latest) != len(numbers):
            self._latest = tuple(map(self.one, numbers.tolist()))
        return self._latest


def _recorded(space: gym.Space[Any], values: Sequence[Any]) -> Observer:
    if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
        return _Parts(space, values)
    if isinstance(space, gym.spaces.Box | gym.spaces.Discrete | gym.spaces.MultiDiscrete | gym.spaces.MultiBinary):
        return _Table(space, values)
    return _Objects(space, values)
