"""Stepping many states of a world at once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

from gridabs._util.arrays import Flags, Floats, Ints, Numbers

Outcomes: TypeAlias = tuple[npt.ArrayLike, Any, npt.ArrayLike, npt.ArrayLike]
"""The probabilities, the next states, the rewards and whether the episode ends."""

CHUNK = 2**20  # outcomes that are worked out at once


class Dynamics(Protocol):
    """What stepping needs of a `World`."""

    @property
    def starts(self) -> Sequence[Any]: ...

    @property
    def step(self) -> Callable[[Any, int], Outcomes]: ...

    @property
    def action_names(self) -> Sequence[str]: ...

    @property
    def constants(self) -> Mapping[str, float]: ...


class Stepped(NamedTuple):
    """The outcomes of n states under one action."""

    probability: Floats  # [n, k]
    fields: list[Numbers]  # each broadcasts to [n, k, length], where a single number has the length 1
    reward: Floats  # [n, k]
    ends: Flags  # [n, k]


def step_all(world: Dynamics, fields: list[Numbers]) -> list[Stepped]:
    """Every action's outcomes, for states given as one array a field, [n] or [n, length]."""
    states = type(world.starts[0])(*(array[:, None] for array in fields))
    results = []
    for action in range(len(world.action_names)):
        chances, ahead, rewards, ends = world.step(states, action)
        vectors = [
            np.asarray(new)[..., None] if old.ndim == 1 else np.asarray(new)
            for old, new in zip(fields, ahead, strict=True)
        ]
        shapes = [np.shape(chances), np.shape(rewards), np.shape(ends), *(vector.shape[:-1] for vector in vectors)]
        shape = np.broadcast_shapes((len(fields[0]), 1), *shapes)
        chances, rewards = (np.broadcast_to(np.asarray(part, np.float64), shape) for part in (chances, rewards))
        results.append(Stepped(chances, vectors, rewards, np.broadcast_to(np.asarray(ends, np.bool_), shape)))
    return results


def as_fields(states: Sequence[Any]) -> list[Ints]:
    """One array for each field of `states`, [n] or [n, length]."""
    return [np.array(column, np.int32) for column in zip(*states, strict=True)]
