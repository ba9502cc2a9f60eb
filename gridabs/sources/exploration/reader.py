"""How an environment is stepped and read while it is explored."""

from collections import namedtuple
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from gridabs.features.reading import features_of
from gridabs.sources.exploration.copies import Env
from gridabs.sources.exploration.explorer import Key


class Reader:
    """Reads any environment through the user's key.

    Args:
        n_actions: The number of its actions.
        key: From the unwrapped environment to what identifies its state.
    """

    has_levels = False  # whether a seed chooses a whole world, and not only a start

    def __init__(self, n_actions: int, key: Key | None) -> None:
        self.n_actions = n_actions
        self._key = key

    def key(self, env: Env) -> Hashable:
        """What identifies the state of `env`."""
        assert self._key is not None
        key: Hashable = _frozen(self._key(env))
        return key

    def step(self, env: Env, action: int) -> tuple[Any, float, bool]:
        """Play `action`. Returns the observation, the reward and `terminated`. A time limit is ignored."""
        observation, reward, terminated, _, _ = env.step(action)
        return observation, float(reward), bool(terminated)

    def is_fixed(self, part: object) -> bool:
        """Whether a part of the environment never changes."""
        return False

    def details(self, keys: Sequence[Any], first: Env) -> dict[str, Any]:
        """Further fields of the model, from the `keys` of its states and the environment at its start."""
        return {"features": features_of(keys)}


def _frozen(value: Any) -> Any:
    """`value` with tuples in place of lists, arrays and dictionaries, which the environment could still change."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if type(value) in (list, tuple):
        return tuple(map(_frozen, value))
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(_frozen, value))
    if isinstance(value, Mapping):
        return _record_type(tuple(map(str, value)))(*map(_frozen, value.values()))
    return frozenset(value) if isinstance(value, set) else value


@lru_cache(maxsize=64)
def _record_type(fields: tuple[str, ...]) -> Any:
    return namedtuple("Key", fields, rename=True)
