"""One way in for every source of an MDP."""

import dataclasses
import os
import reprlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium as gym

from gridabs import checks
from gridabs.envs.catalog import LAYOUTS
from gridabs.envs.gridmap import GridMap
from gridabs.envs.tables import from_table
from gridabs.errors import InputError
from gridabs.mdp import MDP

_READING = ("format", "start", "goal")
_DYNAMICS = ("slip", "step_cost", "gamma", "name")
_TABLE = ("gamma", "name", "start", "goal")
# These change what an agent sees, does or earns, which the table beneath them does not show.
_ALTERING = (
    gym.ObservationWrapper,
    gym.ActionWrapper,
    gym.RewardWrapper,
    gym.vector.VectorObservationWrapper,
    gym.vector.VectorActionWrapper,
    gym.vector.VectorRewardWrapper,
)


def load(source: object, **options: Any) -> MDP:
    """Make an MDP.

    | `source` | Options, besides `gamma` and `name` |
    |---|---|
    | A `GridAbs-` id, a map file, a map's rows, a `GridMap` | `slip`, `step_cost`, `start`, `goal`, `format` |
    | A Gymnasium environment with a table `P` | `start` and `goal`, as states |
    | The id of one | those, and the environment's own, such as `is_slippery` |
    | A PDDL problem | `domain` |
    | A gridabs environment, or an `MDP` | |
    """
    if isinstance(source, MDP):
        _allow(options, "an MDP", "gamma", "name")
        return dataclasses.replace(source, **options) if options else source
    if isinstance(source, gym.Env | gym.vector.VectorEnv):
        return _from_env(source, options)
    named = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    if isinstance(named, str) and ("domain" in options or named.lower().endswith(".pddl")):
        from gridabs.envs.pddl import load_pddl

        return load_pddl(named, **options)
    if isinstance(source, str) and source in gym.registry and source not in LAYOUTS and not _is_file(source):
        return _from_id(source, options)

    _allow(options, "a map", *_READING, *_DYNAMICS)
    reading = _take(options, _READING)
    if isinstance(source, GridMap):
        grid = source.moved(reading.get("start"), reading.get("goal"))
    elif isinstance(source, list | tuple) and all(isinstance(row, str) for row in source):
        grid = GridMap.from_text("\n".join(source), **reading)
    elif not isinstance(named, str):
        raise InputError(f"cannot load {reprlib.repr(source)}: give an id, a file, a GridMap, an environment or an MDP")
    elif "\n" in named:
        grid = GridMap.from_text(named, **reading)
    else:
        grid = _named_map(named, isinstance(source, str), reading)
        options.setdefault("name", named)
    return grid.to_mdp(**options)


def layers(env: Any) -> Iterator[Any]:
    """`env` and everything that it wraps, outermost first."""
    yield env
    while isinstance(env, gym.Wrapper | gym.vector.VectorWrapper):
        yield (env := env.env)


def _named_map(name: str, may_be_id: bool, reading: dict[str, Any]) -> GridMap:
    if may_be_id and name in LAYOUTS:
        return GridMap.from_text(LAYOUTS[name].replace(" ", "\n"), **reading)
    if not may_be_id or _is_file(name):
        return GridMap.from_file(name, **reading)
    tabular = [spec.id for spec in gym.registry.values() if "toy_text" in str(spec.entry_point)]
    ids = [*LAYOUTS, *(known for known in tabular if not known.startswith("Blackjack"))]
    raise InputError(f"unknown map {name!r}: it is no file and no id; {checks.suggestion(name, ids)}")


def _is_file(name: str) -> bool:
    try:
        return Path(name).exists() and not Path(name).is_dir()  # a pipe counts
    except OSError:
        return False


def _from_id(name: str, options: dict[str, Any]) -> MDP:
    own = _take(options, _TABLE)
    try:
        env = gym.make(name, **options)
    except (gym.error.Error, ImportError, KeyError, TypeError) as error:
        raise InputError(f"cannot make {name}: {error}") from error
    with closing(env):
        return _from_env(env, own)


def _from_env(env: gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any], options: dict[str, Any]) -> MDP:
    *wrappers, inner = layers(env)
    for wrapper in wrappers:
        if isinstance(wrapper, _ALTERING):
            raise InputError(
                f"{type(wrapper).__name__} changes the environment in a way that its model does not show; "
                "use the environment beneath it"
            )
    if isinstance(model := getattr(inner, "mdp", None), MDP):
        return load(model, **options)
    if isinstance(inner, gym.Env):
        _allow(options, "an environment", *_TABLE)
        return from_table(inner, **options)
    members = getattr(inner, "envs", None) or (make() for make in getattr(inner, "env_fns", ()))
    models = (_from_env(member, options) for member in members)
    first = next(models, None)
    if first is None or not all(_same_dynamics(first, other) for other in models):
        raise InputError(f"{inner} must hold copies of one environment with a known model")
    return first


def _same_dynamics(one: MDP, other: MDP) -> bool:
    names = ("first_pair", "action", "first_outcome", "next_state", "probability", "reward", "terminal")
    return all(getattr(one, name).tobytes() == getattr(other, name).tobytes() for name in names)


def _allow(options: dict[str, Any], source: str, *names: str) -> None:
    for option in options:
        checks.one_of(f"option for {source}:", option, names)


def _take(options: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}
