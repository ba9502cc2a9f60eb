"""Copies of an environment that go on drawing from one stream of random numbers."""

import copy
import random
from collections.abc import Callable
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from gridabs.errors import InputError

Env: TypeAlias = gym.Env[Any, Any]

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_IMMUTABLE = (int, float, str, bool, type(None), np.int64, np.float64)


class Copier:
    """Copies an environment and its copies. A plain copy would repeat its original's draws, and look deterministic.

    Args:
        env: An unwrapped environment that has been reset.
        is_fixed: Whether a part of it never changes, and so need not be copied.
    """

    def __init__(self, env: Env, is_fixed: Callable[[object], bool]) -> None:
        parts: dict[int, Any] = {}
        detached(env, parts)
        originals = parts.get(id(parts), [])  # where `deepcopy` keeps all that it has copied
        self._generators = [part for part in originals if isinstance(part, _GENERATORS)]
        fixed = [part for part in originals if isinstance(part, gym.Space | EnvSpec) or is_fixed(part)]
        self._shared = {id(part): part for part in (*self._generators, *fixed)}

    def copy(self, env: Env) -> Env:
        """A copy of `env`, which descends from the first."""
        return detached(env, dict(self._shared))

    def draws(self) -> list[object]:
        """What changes whenever the environment draws a random number, be it from a generator of the process."""
        return [_position(generator) for generator in (*self._generators, random, np.random)]


def detached(env: Env, memo: dict[int, Any]) -> Env:
    """A deep copy of `env` that shows no window. It goes by attributes, since `EzPickle` would start afresh."""
    clone = object.__new__(type(env))
    memo[id(env)] = clone
    try:
        for name, value in env.__dict__.items():
            if name in ("window", "screen", "clock"):
                value = None
            clone.__dict__[name] = value if type(value) in _IMMUTABLE else copy.deepcopy(value, memo)
    except Exception as error:
        raise InputError(f"exploring copies the environment, but its {name} cannot be copied: {error}") from error
    clone.__dict__["render_mode"] = None
    return clone


def _position(generator: Any) -> object:
    if isinstance(generator, np.random.Generator):
        return str(generator.bit_generator.state)
    if generator is np.random or isinstance(generator, np.random.RandomState):
        _, words, *place = generator.get_state()
        return np.asarray(words).tobytes(), place
    return generator.getstate()
